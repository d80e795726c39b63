// Buffers as textures, and transfers as rectangles of them.
//
// A texel has a channel for each byte, so a colour mask can change part of a word with no need to read the rest.
#include "backends/gles/device.h"

#include <string.h>

enum { LARGEST_PIECE = 1 << 20 }; // in texels, which bounds the memory for a read that must be converted

unsigned weft__gles_new_texture(const weft__gles_driver *gl, unsigned target) {
    unsigned name = 0;
    gl->glGenTextures(1, &name);
    gl->glBindTexture(target, name);
    gl->glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return name;
}

void weft__gles_aim_at(const weft__gles_driver *gl, gles_texture texture) {
    gl->glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
}

void weft__gles_mask(const weft__gles_driver *gl, uint32_t first, uint32_t count) {
    uint32_t bits = ((1U << count) - 1) << first;
    gl->glColorMask(bits & 1, bits >> 1 & 1, bits >> 2 & 1, bits >> 3 & 1);
}

// ---- Pieces ----

// A rectangle of whole texels, or some bytes of one texel. Zero comes before the first.
typedef struct piece {
    uint64_t offset, size; // in the run of bytes that is being cut
    int x, y, width, height;
    uint32_t first_byte, bytes; // of each texel
} piece;

static bool next_piece(gles_texture texture, uint32_t start, uint64_t size, piece *p) {
    uint64_t offset = p->offset + p->size, left = size - offset;
    if (!left) return false;
    uint32_t at = start + (uint32_t)offset, side = 1U << texture.shift, x = at / 4 % side, first_byte = at % 4;
    uint32_t bytes = left < 4 - first_byte ? (uint32_t)left : 4 - first_byte;
    uint32_t texels = bytes < 4 ? 1 : left / 4 < LARGEST_PIECE ? (uint32_t)(left / 4) : LARGEST_PIECE;
    uint32_t width = texels < side - x ? texels : side - x, height = width == side ? texels / side : 1;
    *p = (piece){
        offset, (uint64_t)width * height * bytes, (int)x, (int)(at / 4 / side), (int)width, (int)height, first_byte,
        bytes};
    return true;
}

static void clear_piece(const weft__gles_driver *gl, const piece *p, const unsigned channels[4]) {
    gl->glEnable(GL_SCISSOR_TEST);
    gl->glScissor(p->x, p->y, p->width, p->height);
    weft__gles_mask(gl, p->first_byte, p->bytes);
    gl->glClearBufferuiv(GL_COLOR, 0, channels);
    weft__gles_mask(gl, 0, 4);
    gl->glDisable(GL_SCISSOR_TEST);
}

// ---- Runs of bytes ----

static void write_run(const weft__gles_driver *gl, gles_texture to, uint32_t start, const uint8_t *data,
                      uint64_t size) {
    gl->glBindTexture(GL_TEXTURE_2D, to.name);
    for (piece p = {0}; next_piece(to, start, size, &p);) {
        if (p.bytes == 4) {
            gl->glTexSubImage2D(GL_TEXTURE_2D, 0, p.x, p.y, p.width, p.height, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE,
                                data + p.offset);
            continue;
        }
        unsigned channels[4] = {0};
        for (uint32_t i = 0; i < p.bytes; i++) channels[p.first_byte + i] = data[p.offset + i];
        weft__gles_aim_at(gl, to);
        clear_piece(gl, &p, channels);
    }
}

// Every driver can give a word for each channel, and most can give a byte.
static void read_run(const weft__gles_driver *gl, uint8_t *data, gles_texture from, uint32_t start, uint64_t size,
                     weft_error **error) {
    int format = 0, type = 0;
    weft__gles_aim_at(gl, from);
    gl->glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_FORMAT, &format);
    gl->glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_TYPE, &type);
    for (piece p = {0}; !*error && next_piece(from, start, size, &p);) {
        if (p.bytes == 4 && format == GL_RGBA_INTEGER && type == GL_UNSIGNED_BYTE) {
            gl->glReadPixels(p.x, p.y, p.width, p.height, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, data + p.offset);
            continue;
        }
        uint32_t texel[4] = {0}, *channels = p.size <= 4 ? texel : weft__allocate(p.size * sizeof *channels);
        if (channels) {
            gl->glReadPixels(p.x, p.y, p.width, p.height, GL_RGBA_INTEGER, GL_UNSIGNED_INT, channels);
            for (uint64_t i = 0; i < p.size; i++) data[p.offset + i] = (uint8_t)channels[p.first_byte + i];
        } else {
            weft__fail_memory(error);
        }
        if (channels != texel) weft__free(channels);
    }
}

// Between two textures.
static void draw_run(weft__gles_device *device, gles_texture to, uint32_t to_start, gles_texture from,
                     uint32_t from_start, uint64_t size, weft_error **error) {
    const weft__gles_driver *gl = &device->gl;
    const uint32_t parameters[12] = {to.shift, from.shift, from_start - to_start, (from.rows << from.shift) - 1};
    if (!weft__gles_use_tool(device, TOOL_COPY, parameters, error)) return;
    gl->glBindTexture(GL_TEXTURE_2D, from.name);
    weft__gles_aim_at(gl, to);
    for (piece p = {0}; next_piece(to, to_start, size, &p);) {
        gl->glViewport(p.x, p.y, p.width, p.height);
        weft__gles_mask(gl, p.first_byte, p.bytes);
        gl->glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
    }
    weft__gles_mask(gl, 0, 4);
}

// ---- Textures ----

gles_texture weft__gles_make_texture(weft__gles_device *device, uint32_t shift, uint64_t size, const void *data,
                                     weft_error **error) {
    const weft__gles_driver *gl = &device->gl;
    gles_texture texture = {weft__gles_new_texture(gl, GL_TEXTURE_2D), shift, (uint32_t)((size - 1) / 4 >> shift) + 1,
                            0};
    gl->glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8UI, 1 << shift, (int)texture.rows);
    if (data && weft__gles_check(device, error)) write_run(gl, texture, 0, data, size);
    if (weft__gles_check(device, error)) return texture;
    gl->glDeleteTextures(1, &texture.name);
    return (gles_texture){0};
}

static gles_texture make_square(weft__gles_device *device, uint64_t size, const void *data, weft_error **error) {
    return weft__gles_make_texture(device, gles_shift_for((size + 3) / 4), size, data, error);
}

// ---- Transfers ----

// One end of a transfer, which does not need the weft__allocation to stay where it is.
typedef struct end {
    uint64_t address; // 0: host memory
    uint8_t *host;
    uint64_t row_pitch, slice_pitch;
} end;

typedef struct transfer {
    end to, from;
    uint64_t row_size;
    uint32_t rows, slices;
    uint8_t byte; // for a fill
} transfer;

static void run_transfer(weft__gles_device *device, void *data, weft_error **error) {
    const transfer *t = data;
    const weft__gles_driver *gl = &device->gl;
    gles_texture to = gles_texture_at(device, t->to.address), from = gles_texture_at(device, t->from.address);
    // A draw cannot read the texture that it writes.
    gles_texture between = to.name == from.name ? make_square(device, t->row_size, NULL, error) : (gles_texture){0};
    for (uint64_t i = 0; i < (uint64_t)t->rows * t->slices && !*error; i++) {
        uint64_t to_offset = i / t->rows * t->to.slice_pitch + i % t->rows * t->to.row_pitch;
        uint64_t from_offset = i / t->rows * t->from.slice_pitch + i % t->rows * t->from.row_pitch;
        uint32_t to_start = (uint32_t)(t->to.address + to_offset),
                 from_start = (uint32_t)(t->from.address + from_offset);
        if (!t->from.address) {
            write_run(gl, to, to_start, t->from.host + from_offset, t->row_size);
        } else if (!t->to.address) {
            read_run(gl, t->to.host + to_offset, from, from_start, t->row_size, error);
        } else if (between.name) {
            draw_run(device, between, 0, from, from_start, t->row_size, error);
            draw_run(device, to, to_start, between, 0, t->row_size, error);
        } else {
            draw_run(device, to, to_start, from, from_start, t->row_size, error);
        }
    }
    if (between.name) gl->glDeleteTextures(1, &between.name);
}

static void run_fill(weft__gles_device *device, void *data, weft_error **error) {
    (void)error;
    const transfer *t = data;
    gles_texture to = gles_texture_at(device, t->to.address);
    weft__gles_aim_at(&device->gl, to);
    for (piece p = {0}; next_piece(to, (uint32_t)t->to.address, t->row_size, &p);)
        clear_piece(&device->gl, &p, (const unsigned[]){t->byte, t->byte, t->byte, t->byte});
}

static end end_of(const weft__region *region) {
    return (end){region->allocation ? region->allocation->address + region->offset : 0, region->host, region->row_pitch,
                 region->slice_pitch};
}

weft_status weft__gles_copy_rows(weft__queue *queue, const weft__transfer *rows, weft_error **error) {
    transfer t = {end_of(&rows->to), end_of(&rows->from), rows->row_size, rows->rows, rows->slices, 0};
    return weft__gles_submit(queue, run_transfer, &t, sizeof t, NULL, 0, error);
}

weft_status weft__gles_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error) {
    weft__transfer t = {{.allocation = to, .offset = offset}, {.host = (void *)data}, size, 1, 1};
    return weft__gles_copy_rows(queue, &t, error);
}

weft_status weft__gles_download(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error) {
    weft__transfer t = {{.host = data}, {.allocation = from, .offset = offset}, size, 1, 1};
    return weft__gles_copy_rows(queue, &t, error);
}

weft_status weft__gles_copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error) {
    weft__transfer t = {
        {.allocation = to, .offset = to_offset}, {.allocation = from, .offset = from_offset}, size, 1, 1};
    return weft__gles_copy_rows(queue, &t, error);
}

weft_status weft__gles_fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size,
                            uint8_t byte, weft_error **error) {
    transfer t = {.to.address = to->address + offset, .row_size = size, .byte = byte};
    return weft__gles_submit(queue, run_fill, &t, sizeof t, NULL, 0, error);
}

// ---- Allocations ----

typedef struct request {
    const void *data;
    weft__allocation *allocation;
} request;

// The handle of an allocation is its slot.
static void run_deallocate(weft__gles_device *device, void *handle, weft_error **error) {
    (void)error;
    uint32_t slot = (uint32_t)(uintptr_t)handle;
    device->gl.glDeleteTextures(1, &device->textures.items[slot].name);
    device->textures.items[slot] = (gles_texture){.next_free = device->free_slot};
    device->free_slot = slot;
}

static void run_allocate(weft__gles_device *device, void *data, weft_error **error) {
    const request *r = data;
    if (!device->free_slot) {
        if (!WEFT__PUSH(&device->arena, device->textures, (gles_texture){0})) {
            weft__fail_memory(error);
            return;
        }
        device->free_slot = device->textures.count - 1;
    }
    uint64_t slot = device->free_slot;
    gles_texture texture = make_square(device, r->allocation->size, r->data, error);
    device->free_slot = device->textures.items[slot].next_free;
    device->textures.items[slot] = texture;
    r->allocation->address = (slot << 5 | texture.shift) << 32;
    r->allocation->handle = (void *)(uintptr_t)slot; // NOLINT(performance-no-int-to-ptr)
    if (!texture.name) run_deallocate(device, r->allocation->handle, error);
}

weft_status weft__gles_allocate(weft__device *base, uint64_t size, const void *data, weft__allocation *allocation,
                                weft_error **error) {
    weft__gles_device *device = (weft__gles_device *)base;
    if (size > device->largest_buffer)
        return weft__fail_past(error, WEFT_CAP_MAX_BUFFER_SIZE, device->largest_buffer, "it is too large");
    weft__allocation made = {.size = size};
    weft_status status = weft__gles_call(device, run_allocate, &(request){data, &made}, error);
    if (!status) *allocation = made;
    return status;
}

void weft__gles_deallocate(weft__device *device, const weft__allocation *allocation) {
    weft__gles_dispose((weft__gles_device *)device, run_deallocate, allocation->handle);
}
