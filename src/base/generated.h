// What the build generates.
#ifndef WEFT_BASE_GENERATED_H
#define WEFT_BASE_GENERATED_H

// The .weft files of src/kernels, by their paths from there.
extern const char *const weft__embedded_names[];
extern const char *const weft__embedded_sources[];
extern const unsigned weft__embedded_count;

// Likewise the .js files of src/emit/web/runtime.
extern const char *const weft__web_names[];
extern const char *const weft__web_sources[];
extern const unsigned weft__web_count;

// A digest of the library's sources.
extern const char weft__build_id[];

#endif
