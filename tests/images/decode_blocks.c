// decode_blocks DEVICE NUMBER SIDE: reads a square BC<NUMBER> image from its input, and writes each texel's four floats
// as a kernel reads it from an image. Where there are bindless arrays it writes them again, as sampled from one with
// code for all seven.
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static const char reading[] =
    "kernel void k(image<float> blocks, float4 *out) {\n"
    "    out[dispatch_y() * dispatch_size_x() + dispatch_x()] = blocks.read(dispatch_id().xy);\n"
    "}";

static const char sampling[] = "kernel void k(bindless_array a, float4 *out) {\n"
                               "    float2 uv = (float2(dispatch_id().xy) + 0.5f) / float2(dispatch_size().xy);\n"
                               "    out[dispatch_y() * dispatch_size_x() + dispatch_x()] = a.image(0).sample(uv);\n"
                               "}";

// Yields how many copies of `size` bytes it stored.
static size_t decode(const char *device_name, const weft_image_desc *desc, char *texels, size_t size,
                     weft_error **error) {
    weft_device *device = weft_device_open(device_name, error);
    weft_stream *stream = weft_device_stream(device);
    const weft_grid *grid = WEFT_GRID(desc->width, desc->height);
    weft_image *image = weft_image_create(device, desc, error);
    weft_buffer *out = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size), error);
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = reading), error);
    weft_dispatch(stream, kernel, grid, WEFT_ARGS(image, out), error);
    weft_buffer_read(out, 0, texels, size, error);
    weft_kernel_release(kernel);

    weft_bool samples = weft_device_query(device, WEFT_CAP_BINDLESS) != 0;
    if (samples) {
        uint32_t storages = WEFT_STORAGE_BIT(WEFT_STORAGE_BC7 + 1) - WEFT_STORAGE_BIT(WEFT_STORAGE_BC1);
        weft_bindless_array *array =
            weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = 1), error);
        weft_bindless_array_set_image(array, 0, image, WEFT_SAMPLER_POINT_EDGE, error);
        weft_stream_update_bindless_array(stream, array, error);
        kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = sampling, .storages = storages), error);
        weft_dispatch(stream, kernel, grid, WEFT_ARGS(array, out), error);
        weft_buffer_read(out, 0, texels + size, size, error);
        weft_kernel_release(kernel);
        weft_bindless_array_release(array);
    }
    weft_buffer_release(out);
    weft_image_release(image);
    weft_device_release(device);
    return 1 + samples;
}

int main(int count, char **words) {
    if (count != 4) return 2;
    weft_storage storage = WEFT_STORAGE_BC1 - 1 + (uint32_t)strtoul(words[2], NULL, 10);
    uint32_t side = (uint32_t)strtoul(words[3], NULL, 10);
    size_t blocks_size = weft_storage_size(storage, side, side, 1), size = 4 * sizeof(float) * side * side;
    char *blocks = malloc(blocks_size), *texels = malloc(2 * size);
    weft_error *error = NULL;
    weft_bool ok = blocks && texels && fread(blocks, blocks_size, 1, stdin) == 1;
    size_t copies = 0;
    if (ok)
        copies = decode(words[1], WEFT_IMAGE_DESC(.storage = storage, .width = side, .height = side, .data = blocks),
                        texels, size, &error);
    if (error) fprintf(stderr, "%s\n", weft_error_message(error));
    ok = ok && !error && fwrite(texels, size, copies, stdout) == copies;
    weft_error_release(error);
    free(texels);
    free(blocks);
    return !ok;
}
