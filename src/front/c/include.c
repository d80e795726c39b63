// Finds and loads source files: from memory, from disk, or from the built-in headers.
#include "base/file.h"
#include "front/c/preprocessor.h"

#include <string.h>
#include <sys/stat.h>

// UTF-16 and UTF-32, with a byte order mark or without.
static bool is_wide_text(const char *text, size_t size) {
    return size >= 2 && (!text[0] || !text[1] || !memcmp(text, "\xFF\xFE", 2) || !memcmp(text, "\xFE\xFF", 2));
}

c_file *weft__c_text_file(c_preprocessor *p, const char *path, const char *text, size_t size) {
    c_compiler *c = p->c;
    if (size > MAX_SOURCE_BYTES)
        FAIL_LIMIT(c, (c_position){0}, "%s is larger than the limit of %d MiB", path, MAX_SOURCE_BYTES >> 20);
    c_file *file = NEW(c, c_file);
    if (!file) return NULL;
    if (size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        size -= 3;
    }
    bool wide = is_wide_text(text, size);
    weft_file id = weft_builder_add_file(c->b, path, wide ? NULL : text, wide ? 0 : size);
    if (wide) FAIL(c, ((c_position){id, 1, 1}), "this file is UTF-16 or binary: save it as UTF-8");
    *file = (c_file){.path = weft__arena_duplicate(&c->arena, path), .size = size};
    if (!file->path) weft__c_fail_memory(c);
    weft__c_lexer_open(c, &file->start, id, text, size);
    return failed(c) ? NULL : file;
}

static c_file *read_file(c_preprocessor *p, const char *path, c_position position) {
    weft__text text = {0};
    weft_error *error = NULL;
    c_file *file = NULL;
    if (weft__file_read(path, MAX_SOURCE_BYTES, &text, &error) == WEFT_OK)
        file = weft__c_text_file(p, path, weft__text_string(&text), text.size);
    else
        weft__c_fail_as(p->c, weft_error_status(error), position, "%s", weft_error_message(error));
    weft_error_release(error);
    weft__text_free(&text);
    return file;
}

// NULL also if there is no such file. Only regular files count: reading a pipe or a device might never end.
static c_file *disk_file(c_preprocessor *p, const char *path, c_position position) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    void **slot = weft__c_slot(p->c, &p->files, identity, sizeof identity);
    if (slot && !*slot) *slot = read_file(p, path, position);
    return slot ? *slot : NULL;
}

// For text that outlives the run, and so is known by its address.
static c_file *resident_file(c_preprocessor *p, const char *path, const char *text) {
    void **slot = weft__c_slot(p->c, &p->files, (const void *)&text, sizeof text);
    if (slot && !*slot) *slot = weft__c_text_file(p, path, text, strlen(text));
    return slot ? *slot : NULL;
}

static c_file *memory_file(c_preprocessor *p, const char *name) {
    const char *text = weft__map_get(&p->memory_files, name, strlen(name));
    return text ? resident_file(p, name, text) : NULL;
}

c_file *weft__c_main_file(c_preprocessor *p) {
    const weft_source_desc *source = p->c->source;
    for (uint32_t i = 0; i < source->header_count; i++) {
        void **slot = weft__c_slot(p->c, &p->memory_files, source->header_names[i], strlen(source->header_names[i]));
        if (slot && !*slot) *slot = (void *)source->header_sources[i];
    }
    if (!source->source) {
        c_file *file = disk_file(p, source->path, (c_position){0});
        return file || p->c->stopped ? file : read_file(p, source->path, (c_position){0});
    }
    size_t size = source->source_size ? source->source_size : strnlen(source->source, MAX_SOURCE_BYTES + 1);
    // A size taken with sizeof counts the string's zero byte.
    if (size && size <= MAX_SOURCE_BYTES && !source->source[size - 1] && !is_wide_text(source->source, size)) size--;
    return weft__c_text_file(p, source->path ? source->path : "<source>", source->source, size);
}

static c_file *file_in(c_preprocessor *p, const char *directory, size_t length, const char *name, c_position position) {
    weft__text path = {0};
    weft__text_append(&path, directory, length);
    if (length && directory[length - 1] != '/') weft__text_put(&path, "/");
    weft__text_put(&path, name);
    if (path.failed) weft__c_fail_memory(p->c);
    c_file *file = p->c->stopped ? NULL : memory_file(p, weft__text_string(&path));
    if (!file && !p->c->stopped) file = disk_file(p, weft__text_string(&path), position);
    weft__text_free(&path);
    return file;
}

c_file *weft__c_find_header(c_preprocessor *p, const char *name, bool quoted, c_position position) {
    const weft_source_desc *source = p->c->source;
    bool absolute = name[0] == '/';
    c_file *file = memory_file(p, name);
    if (!file && (quoted || absolute)) {
        const char *includer = p->file->file->path, *slash = absolute ? NULL : strrchr(includer, '/');
        file = file_in(p, includer, slash ? (size_t)(slash - includer) + 1 : 0, name, position);
    }
    for (uint32_t i = 0; !file && !absolute && i < source->include_directory_count; i++)
        file = file_in(p, source->include_directories[i], strlen(source->include_directories[i]), name, position);

    const char *built_in = file ? NULL : weft__c_built_in_header(name);
    if (built_in) file = resident_file(p, name, built_in);
    if (built_in && file) file->built_in = true;
    if (!file) FAIL(p->c, position, "cannot find the header '%s'", name);
    return file;
}
