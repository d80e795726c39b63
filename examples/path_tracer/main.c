// A path tracer: its options, and the picture's way to a file. render.c has all that calls Weft.
#include "render.h"

#include <errno.h>
#include <float.h>
#include <getopt.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SIDE = 16384, MOST_SAMPLES = 1 << 20 };

static const char usage[] =
    "usage: path_tracer [SCENE.obj] [OPTION]...\n"
    "Renders a Wavefront OBJ file, or a built-in scene.\n"
    "  --device NAME    as `weft devices` lists them (the best one)\n"
    "  --size WxH       in pixels, each up to 16384 (960x540)\n"
    "  --spp N          samples in each pixel, up to 1048576 (64)\n"
    "  --out FILE.png   (path_tracer.png)\n"
    "  --eye X,Y,Z      where the camera is, with y up (on the scene's +z side)\n"
    "  --target X,Y,Z   what it looks at (the scene's middle)\n"
    "  --sky R,G,B      an even sky of this radiance (daylight, or black if an OBJ has lamps)\n"
    "  --furnace        makes all white under an even sky, so that the picture should be even too\n";

typedef struct Options {
    const char *scene, *device, *out;
    const char *eye, *target, *sky;
    bool is_furnace;
    Frame frame;
} Options;

static _Noreturn void refuse(const char *option, const char *wanted, const char *given) {
    fprintf(stderr, "path_tracer: %s takes %s, not '%s'. See --help.\n", option, wanted, given);
    exit(2);
}

// Yields 0 unless `text` starts with a number from 1 to `most`, and then one of `ends` or its own end.
static uint32_t parse_count(const char *text, uint32_t most, const char *ends, const char **rest) {
    char *end;
    long count = strtol(text, &end, 10);
    if (rest) *rest = end + (*end != '\0');
    return count >= 1 && count <= (long)most && strchr(ends, *end) ? (uint32_t)count : 0;
}

static Point parse_vector(const char *option, const char *text) {
    Point vector;
    const char *at = text;
    for (int i = 0; i < 3; i++) {
        char *end;
        vector.xyz[i] = strtod(at, &end);
        if (end == at || !(fabs(vector.xyz[i]) <= FLT_MAX) || *end != (i < 2 ? ',' : '\0'))
            refuse(option, "three numbers with commas between", text);
        at = end + 1;
    }
    return vector;
}

static float3 parse_sky(const char *text) {
    Point rgb = parse_vector("--sky", text);
    float3 sky = xyz((float)rgb.xyz[0], (float)rgb.xyz[1], (float)rgb.xyz[2]);
    if (weft_float3_reduce_min(sky) < 0) refuse("--sky", "no negative number", text);
    return sky;
}

static Options parse_options(int count, char **arguments) {
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'}, {"size", required_argument, NULL, 's'},
        {"spp", required_argument, NULL, 'n'},    {"out", required_argument, NULL, 'o'},
        {"eye", required_argument, NULL, 'e'},    {"target", required_argument, NULL, 't'},
        {"sky", required_argument, NULL, 'k'},    {"furnace", no_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},         {0}};
    Options o = {.out = "path_tracer.png", .frame = {.width = 960, .height = 540, .samples = 64}};
    for (int letter; (letter = getopt_long(count, arguments, "h", known, NULL)) != -1;) {
        const char *height;
        switch (letter) {
        case 'd': o.device = optarg; break;
        case 'o': o.out = optarg; break;
        case 'e': parse_vector("--eye", o.eye = optarg); break;
        case 't': parse_vector("--target", o.target = optarg); break;
        case 'f': o.is_furnace = true; break;
        case 'k': parse_sky(o.sky = optarg); break;
        case 's':
            o.frame.width = parse_count(optarg, LARGEST_SIDE, "xX", &height);
            o.frame.height = parse_count(height, LARGEST_SIDE, "", NULL);
            if (!o.frame.width || !o.frame.height) refuse("--size", "WIDTHxHEIGHT, each from 1 to 16384", optarg);
            break;
        case 'n':
            o.frame.samples = parse_count(optarg, MOST_SAMPLES, "", NULL);
            if (!o.frame.samples) refuse("--spp", "a number from 1 to 1048576", optarg);
            break;
        default: fputs(usage, letter == 'h' ? stdout : stderr), exit(letter == 'h' ? 0 : 2);
        }
    }
    if (count - optind > 1) refuse("the program", "one scene", arguments[optind + 1]);
    o.scene = arguments[optind];
    return o;
}

static bool make_scene(Scene *scene, const Options *o) {
    if (!o->scene)
        scene_make_showcase(scene);
    else if (!scene_read_obj(scene, o->scene))
        return false;
    if (o->eye) scene->eye = scene_place(scene, parse_vector("--eye", o->eye));
    if (o->target) scene->target = scene_place(scene, parse_vector("--target", o->target));
    if (o->sky) scene->horizon = scene->zenith = parse_sky(o->sky);
    if (o->is_furnace) scene_make_furnace(scene);
    float distance = weft_float3_distance(scene->eye, scene->target);
    if (distance > 0 && isfinite(distance)) return true;
    fprintf(stderr, "path_tracer: the camera is too %s its target, so it has no direction\n",
            distance == 0 ? "near" : "far from");
    return false;
}

static void show_progress(double done, double seconds) {
    fprintf(stderr, "\r\033[K");
    if (done < 1) fprintf(stderr, "%.0f%%, about %.0f s left", floor(100 * done), ceil(seconds * (1 - done) / done));
}

static uint8_t to_srgb(float linear) {
    float clamped = weft_float_saturate(linear);
    return (uint8_t)lrintf(255 * (clamped > 0.0031308F ? 1.055F * powf(clamped, 1 / 2.4F) - 0.055F : 12.92F * clamped));
}

// Under a name of its own first, so that a failure leaves an earlier picture whole. A device or pipe is written to.
static bool save(const Frame *frame, const char *path) {
    size_t count = (size_t)frame->width * frame->height, room = strlen(path) + 32;
    uint8_t *pixels = allocate(count, 3);
    for (size_t i = 0; i < 3 * count; i++)
        pixels[i] = to_srgb(weft_float4_get(frame->sums[i / 3], i % 3) / (float)frame->samples);

    struct stat status;
    bool is_special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char *draft = allocate(room, 1);
    snprintf(draft, room, "%s.%d.part", path, getpid());
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = frame->width, .height = frame->height, .format = PNG_FORMAT_RGB};
    FILE *file = fopen(is_special ? path : draft, "wb");
    bool is_saved = file && png_image_write_to_stdio(&image, file, 0, pixels, 0, NULL);
    is_saved = file && fclose(file) == 0 && is_saved && (is_special || rename(draft, path) == 0);
    if (!is_saved) {
        fprintf(stderr, "path_tracer: cannot write %s: %s\n", path, strerror(errno));
        remove(draft);
    }
    free(draft);
    free(pixels);
    return is_saved;
}

// Asked first, so that a mistyped folder does not cost a long render.
static bool can_save(const char *path) {
    const char *slash = strrchr(path, '/');
    char *folder = allocate(strlen(path) + 2, 1);
    memcpy(folder, slash ? path : ".", slash ? (size_t)(slash + 1 - path) : 1);
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    bool can = !is_folder && (access(path, W_OK) == 0 || access(folder, W_OK) == 0);
    if (!can) fprintf(stderr, "path_tracer: cannot write %s: %s\n", path, strerror(is_folder ? EISDIR : errno));
    free(folder);
    return can;
}

static bool render_and_save(const Scene *scene, const Options *o) {
    Frame frame = o->frame;
    frame.sums = allocate((size_t)frame.width * frame.height, sizeof *frame.sums);
    frame.on_progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    weft_error *error = NULL;
    weft_device *device = weft_device_open(o->device, &error);
    double seconds = render(device, scene, &frame, &error);
    if (error) fprintf(stderr, "path_tracer: %s\n", weft_error_message(error));
    bool is_saved = !error && save(&frame, o->out);
    if (is_saved)
        printf("Wrote %s: %u x %u pixels of %u samples in %.2f s on %s (%s)\n", o->out, frame.width, frame.height,
               frame.samples, seconds, weft_device_backend(device), weft_device_model(device));
    weft_error_release(error);
    weft_device_release(device);
    free(frame.sums);
    return is_saved;
}

int main(int count, char **arguments) {
    Options options = parse_options(count, arguments);
    Scene scene = {0};
    bool is_done = can_save(options.out) && make_scene(&scene, &options) && render_and_save(&scene, &options);
    scene_free(&scene);
    return !is_done;
}
