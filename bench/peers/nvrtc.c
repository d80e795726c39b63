// From CUDA source to a result by way of NVRTC and the driver, both loaded at run time.
#include "bench.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef int getter(void *program, char *code);
typedef int sizer(void *program, size_t *size);

static struct {
    int (*create)(void **program, const char *source, const char *name, int header_count, const char *const *headers,
                  const char *const *names);
    int (*compile)(void *program, int option_count, const char *const *options);
    sizer *ptx_size, *cubin_size;
    getter *ptx, *cubin;
    int (*destroy)(void **program);
} nvrtc;

static struct {
    int (*attribute)(int *value, int key, int device);
    int (*load)(void **module, const void *image);
    int (*function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                  unsigned block_z, unsigned shared_size, void *stream, void **parameters, void **extra);
    int (*download)(void *to, const void *from, size_t size);
    int (*unload)(void *module);
} driver;

static int architecture;
static void *loaded_module;

#define BIND(library, field, name) (*(void **)&(field) = dlsym(library, name))
#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        int result_ = (call);                                                                                          \
        if (result_) die("%s gave %d", #call, result_);                                                                \
    } while (0)

static void *open_nvrtc(void) {
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/", "/usr/local/cuda/lib/"};
    static const char *const versions[] = {"", ".13", ".12", ".11.2"};
    void *library = getenv("NVRTC") ? dlopen(getenv("NVRTC"), RTLD_NOW) : NULL;
    for (size_t i = 0; !library && i < COUNT_OF(folders) * COUNT_OF(versions); i++) {
        char path[64];
        snprintf(path, sizeof path, "%slibnvrtc.so%s", folders[i / COUNT_OF(versions)],
                 versions[i % COUNT_OF(versions)]);
        library = dlopen(path, RTLD_NOW);
    }
    return library;
}

const char *nvrtc_absence(void) {
    void *library = open_nvrtc();
    if (!library || !BIND(library, nvrtc.create, "nvrtcCreateProgram") ||
        !BIND(library, nvrtc.compile, "nvrtcCompileProgram") || !BIND(library, nvrtc.ptx_size, "nvrtcGetPTXSize") ||
        !BIND(library, nvrtc.ptx, "nvrtcGetPTX") || !BIND(library, nvrtc.cubin_size, "nvrtcGetCUBINSize") ||
        !BIND(library, nvrtc.cubin, "nvrtcGetCUBIN") || !BIND(library, nvrtc.destroy, "nvrtcDestroyProgram"))
        return "no libnvrtc.so; NVRTC=PATH names one";

    library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library || !BIND(library, driver.attribute, "cuDeviceGetAttribute") ||
        !BIND(library, driver.load, "cuModuleLoadData") || !BIND(library, driver.function, "cuModuleGetFunction") ||
        !BIND(library, driver.launch, "cuLaunchKernel") || !BIND(library, driver.download, "cuMemcpyDtoH_v2") ||
        !BIND(library, driver.unload, "cuModuleUnload"))
        return "no libcuda.so.1";

    enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
    int major, minor;
    CHECK(driver.attribute(&major, CAPABILITY_MAJOR, 0));
    CHECK(driver.attribute(&minor, CAPABILITY_MINOR, 0));
    architecture = 10 * major + minor;
    return NULL;
}

// The caller frees it.
static char *compile(int factor, bool direct) {
    char source[320], option[48];
    snprintf(source, sizeof source,
             "extern \"C\" __global__ void saxpy(unsigned n, const float *x, float *y) {\n"
             "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < n) y[i] += %d.0f * x[i];\n}\n",
             factor);
    snprintf(option, sizeof option, "--gpu-architecture=%s_%d", direct ? "sm" : "compute", architecture);

    void *program;
    size_t size;
    CHECK(nvrtc.create(&program, source, "saxpy.cu", 0, NULL, NULL));
    CHECK(nvrtc.compile(program, 1, (const char *const[]){option}));
    CHECK((direct ? nvrtc.cubin_size : nvrtc.ptx_size)(program, &size));
    char *code = malloc(size);
    if (!code) die("no memory for NVRTC's code");
    CHECK((direct ? nvrtc.cubin : nvrtc.ptx)(program, code));
    CHECK(nvrtc.destroy(&program));
    return code;
}

void nvrtc_saxpy(int factor, bool direct, const float *x, float *y, float *result, unsigned count) {
    char *code = compile(factor, direct);
    void *function, *parameters[] = {&count, &x, &y};
    CHECK(driver.load(&loaded_module, code));
    CHECK(driver.function(&function, loaded_module, "saxpy"));
    CHECK(driver.launch(function, (count + 255) / 256, 1, 1, 256, 1, 1, 0, NULL, parameters, NULL));
    CHECK(driver.download(result, y, count * sizeof *result));
    free(code);
}

void nvrtc_unload(void) { CHECK(driver.unload(loaded_module)); }
