// Memory without which a benchmark cannot go on.
#include "bench.h"

#include <stdlib.h>

void *allocate_zeros(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) die("out of memory");
    return memory;
}

weft_buffer *make_buffer(weft_device *device, size_t size, const void *data) {
    weft_error *error = NULL;
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size, .data = data), &error);
    check(error);
    return buffer;
}
