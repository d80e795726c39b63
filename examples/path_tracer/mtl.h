// Reads the materials of an OBJ file.
#ifndef PATH_TRACER_MTL_H
#define PATH_TRACER_MTL_H

#include "lines.h"

// One name for each of the scene's materials, and the path of each of its textures.
typedef struct Library {
    LIST(char *) materials, textures;
} Library;

// Its number. One that no file defines, then or later, is light grey.
uint32_t library_material(Library *library, Scene *scene, const char *name);

// Reads the files that the rest of `from`'s line names. One that is missing only gets a warning.
void library_read(Library *library, Scene *scene, Lines *from);

void library_free(Library *library);

#endif
