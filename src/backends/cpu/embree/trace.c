// The native functions that kernels call for the closest hit and for any, which cut a gang's rays into packets.
#include "backends/cpu/embree/search.h"

INLINE float distance_of(const float vectors[3][LANES], int lane, int other) {
    return fabsf(vectors[0][lane] - vectors[0][other]) + fabsf(vectors[1][lane] - vectors[1][other]) +
           fabsf(vectors[2][lane] - vectors[2][other]);
}

// Rays that start and point nearly alike, as those of a camera do, take half the time as a packet, and others twice.
// The first and the last ray of a packet tell well enough which these are.
INLINE bool is_bundle(const gang_rays *rays, int first, int last, float scene_size) {
    const float most_spread = 1.0f / 32;
    float length =
        fabsf(rays->direction[0][first]) + fabsf(rays->direction[1][first]) + fabsf(rays->direction[2][first]);
    return distance_of(rays->direction, first, last) <= most_spread * length &&
           distance_of(rays->origin, first, last) <= most_spread * scene_size;
}

// `chosen` has a bit for each of the packet's rays that is to be traced.
INLINE void trace_packet(search *s, int first, size_t width, uint32_t chosen) {
    _Alignas(64) float rows[PACKET_ROWS * LANES];
    packet p = {rows, width};
    fill_packet(p, s->rays, (uint32_t)first);
    s->is_coherent = width > 1 && is_bundle(s->rays, first + __builtin_ctz(chosen), first + 31 - __builtin_clz(chosen),
                                            s->scene->size);
    weft__embree_search(s, p, chosen);
}

// With a width that is known when compiling, the copies are a few vector moves.
static void trace_lanes(search *s, uint32_t lanes) {
    int width = (int)s->scene->embree->width;
    for (int first = 0; first < LANES; first += width) {
        uint32_t part = lanes >> first & ((1u << width) - 1);
        if (!part) continue;
        if (!(part & (part - 1)))
            trace_packet(s, first + __builtin_ctz(part), 1, 1);
        else if (width == 4)
            trace_packet(s, first, 4, part);
        else if (width == 8)
            trace_packet(s, first, 8, part);
        else
            trace_packet(s, first, 16, part);
    }
}

// The lanes of a gang may have different scenes.
static void trace_gang(const gang_rays *rays, gang_hits *hits, uint32_t running, search_goal goal) {
    memset(hits->inst, 0xFF, sizeof hits->inst);
    memset(hits->prim, 0, sizeof hits->prim);
    while (running) {
        int leader = __builtin_ctz(running);
        search s = {pointer_in(rays->scene, leader), goal, .rays = rays, .hits = hits};
        uint32_t same = 0, seeing = 0;
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i += WIDTH) {
            same |= bits_of(((words)load(rays->scene[0] + i) == rays->scene[0][leader]) &
                            ((words)load(rays->scene[1] + i) == rays->scene[1][leader]))
                    << i;
            seeing |= bits_of(((words)load(rays->mask + i) & s.scene->surface_mask) != 0) << i;
        }
        trace_lanes(&s, running & same & seeing);
        running &= ~same;
    }
    for (int i = 0; i < LANES; i++) hits->find[i] = hits->inst[i] == WEFT_NO_INSTANCE ? FOUND_NOTHING : FOUND_OPAQUE;
}

static void trace_closest(const void *rays, void *hits, uint32_t running) {
    trace_gang(rays, hits, running, SEEK_CLOSEST);
}
static void trace_any(const void *rays, void *hits, uint32_t running) { trace_gang(rays, hits, running, SEEK_ANY); }

uintptr_t weft__embree_import(const char *name) {
    static const struct {
        const char *name;
        weft__llvm_native *function;
    } imports[] = {{"native_embree_closest", trace_closest},
                   {"native_embree_any", trace_any},
                   {"native_embree_next", weft__embree_next},
                   {"native_embree_end", weft__embree_end}};
    for (size_t i = 0; i < WEFT__COUNT_OF(imports); i++)
        if (!strcmp(imports[i].name, name)) return (uintptr_t)imports[i].function;
    return 0;
}
