// Reads the materials of an OBJ file.
#ifndef PATH_TRACER_MTL_H
#define PATH_TRACER_MTL_H

#include "lines.h"

typedef struct MaterialName {
    const char *text;
    uint32_t number;
    bool is_defined;
} MaterialName;

// One name for each of the scene's materials, and the path of each of its textures.
typedef struct Library {
    LIST(MaterialName *) materials;
    void *by_name; // the same, for tsearch()
    LIST(char *) textures;
} Library;

// Its number. One that no file defines, then or later, is light grey.
uint32_t library_material(Library *library, Scene *scene, const char *name);

// Reads the files that the rest of `from`'s line names. One that is missing only gets a warning.
void library_read(Library *library, Scene *scene, Lines *from);

// Warns if the OBJ file at `path` has used a material that nothing has defined.
void library_check(const Library *library, const char *path);

void library_free(Library *library);

#endif
