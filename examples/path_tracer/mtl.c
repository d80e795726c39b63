#include "mtl.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// What the file says of one material. The finish follows from all of it.
typedef struct Description {
    Material material;
    float3 specular;
    float opacity, metalness, model;
    bool has_color, has_opacity;
} Description;

static Material grey(void) { return plain_material(FINISH_MATTE, weft_float3_splat(0.7F)); }

static int compare_names(const void *a, const void *b) {
    return strcmp(((const MaterialName *)a)->text, ((const MaterialName *)b)->text);
}

uint32_t library_material(Library *library, Scene *scene, const char *name) {
    MaterialName **known = tfind(&(MaterialName){.text = name}, &library->by_name, compare_names);
    if (known) return (*known)->number;
    size_t size = strlen(name) + 1;
    MaterialName *added = allocate(sizeof *added + size, 1);
    *added = (MaterialName){.text = memcpy(added + 1, name, size), .number = APPEND(scene->materials, grey())};
    or_exit(tsearch(added, &library->by_name, compare_names));
    return APPEND(library->materials, added);
}

void library_check(const Library *library, const char *path) {
    for (uint32_t i = 0; i < library->materials.count; i++) {
        const MaterialName *name = library->materials.items[i];
        if (name->is_defined || !*name->text) continue;
        fprintf(stderr, "%s: warning: materials that no MTL file defines are grey, such as '%.80s'\n", path,
                name->text);
        return;
    }
}

// The file's name, after any options. Each of those is a dash and a word, with its values.
static const char *texture_name(Lines *lines) {
    char *name = lines_rest(lines);
    while (*name == '-') {
        lines->rest = name;
        const char *option = lines_word(lines);
        if (strcmp(option, "-bm") != 0) lines_warn(lines, "the option %.40s is ignored", option);
        lines_word(lines);
        for (char *end; strtof(lines->rest, &end), end != lines->rest && (*end == ' ' || *end == '\t');)
            lines->rest = end;
        name = lines_rest(lines);
    }
    return name;
}

static uint32_t read_texture(Library *library, Scene *scene, Lines *lines) {
    char *path = lines_neighbour(lines, texture_name(lines));
    for (uint32_t i = 0; i < library->textures.count; i++)
        if (strcmp(library->textures.items[i], path) == 0) return free(path), i;

    Texture texture;
    char reason[REASON_BYTES];
    if (texture_read(&texture, path, reason)) {
        APPEND(library->textures, path);
        return APPEND(scene->textures, texture);
    }
    lines_warn(lines, "going on without %s: %s", path, reason);
    free(path);
    return NO_TEXTURE;
}

static float3 read_color(Lines *lines) {
    double rgb[3] = {0};
    int count = lines_numbers(lines, rgb, 1, 3);
    if (count == 2) lines_fail(lines, "a color is 1 number or 3");
    if (count == 1) rgb[1] = rgb[2] = rgb[0];
    return weft_float3_max(xyz((float)rgb[0], (float)rgb[1], (float)rgb[2]), weft_float3_zero());
}

static float read_number(Lines *lines) {
    double number = 0;
    lines_numbers(lines, &number, 1, 1);
    return (float)number;
}

// Exporters disagree on whether 1 means clear or opaque, and nobody wants a surface that cannot be seen.
static void read_transparency(Lines *lines, Description *d) {
    float transparency = read_number(lines);
    if (!d->has_opacity && transparency < 1) d->opacity = 1 - transparency;
}

static Material material_of(const Description *d) {
    Material m = d->material;
    int model = d->model >= 0 && d->model <= 10 ? (int)d->model : 2;
    float shine = weft_float3_reduce_max(d->specular), dye = weft_float3_reduce_max(m.color);
    if (m.texture != NO_TEXTURE && (!d->has_color || dye == 0)) m.color = weft_float3_one();
    if (d->opacity < 1 || model == 6 || model == 7) {
        m.finish = FINISH_GLASS;
        m.color = dye > 0 ? weft_float3_scale(m.color, 1 / dye) : weft_float3_one();
    } else if (d->metalness > 0.5F) {
        m.finish = FINISH_METAL;
    } else if ((model == 3 || model == 5) && shine > dye) {
        m.finish = FINISH_METAL;
        m.color = d->specular;
    } else if (shine > 0 && model >= 2) {
        m.finish = FINISH_VARNISH;
    }
    m.color = weft_float3_min(m.color, weft_float3_one());
    if (m.refraction < 1) m.refraction = 1;
    return m;
}

static void read_materials(Library *library, Scene *scene, Lines *lines) {
    Description d = {0};
    int64_t current = -1;
    for (const char *keyword; (keyword = lines_next(lines));) {
        if (strcasecmp(keyword, "newmtl") == 0) {
            current = library_material(library, scene, lines_rest(lines));
            library->materials.items[current]->is_defined = true;
            d = (Description){.material = grey(), .opacity = 1, .model = 2};
        }
        if (current < 0) continue;
        if (strcasecmp(keyword, "Kd") == 0) d.material.color = read_color(lines), d.has_color = true;
        if (strcasecmp(keyword, "Ke") == 0) d.material.emission = read_color(lines);
        if (strcasecmp(keyword, "Ks") == 0) d.specular = read_color(lines);
        if (strcasecmp(keyword, "Ni") == 0) d.material.refraction = read_number(lines);
        if (strcasecmp(keyword, "d") == 0) d.opacity = read_number(lines), d.has_opacity = true;
        if (strcasecmp(keyword, "Tr") == 0) read_transparency(lines, &d);
        if (strcasecmp(keyword, "Pm") == 0) d.metalness = read_number(lines);
        if (strcasecmp(keyword, "illum") == 0) d.model = read_number(lines);
        if (strcasecmp(keyword, "map_Kd") == 0) d.material.texture = read_texture(library, scene, lines);
        scene->materials.items[current] = material_of(&d);
    }
}

// False if it cannot be opened.
static bool read_file(Library *library, Scene *scene, Lines *from, const char *name) {
    char *path = lines_neighbour(from, name);
    Lines lines;
    bool is_open = lines_open(&lines, path);
    if (is_open) {
        read_materials(library, scene, &lines);
        from->has_failed |= !lines_close(&lines);
    }
    free(path);
    return is_open;
}

// Spaces may part several names, or lie within one.
void library_read(Library *library, Scene *scene, Lines *from) {
    char *names = lines_rest(from);
    if (!*names || read_file(library, scene, from, names)) return;
    from->rest = names;
    for (const char *name; (name = lines_word(from));)
        if (!read_file(library, scene, from, name)) lines_warn(from, "going on without %s: %s", name, strerror(errno));
}

void library_free(Library *library) {
    tdestroy(library->by_name, free);
    for (uint32_t i = 0; i < library->textures.count; i++) free(library->textures.items[i]);
    free(library->materials.items);
    free(library->textures.items);
}
