// What a front end changes in a builder as it goes, so that one can run in the middle of another.
#ifndef WEFT_BUILDER_SETTINGS_H
#define WEFT_BUILDER_SETTINGS_H

#include "base/text.h"

#include <weft/builder.h>

typedef struct weft__builder_settings {
    weft_file file;
    uint32_t line, column;
    weft__text context;
    bool is_fusing;
} weft__builder_settings;

// Whether the builder is ready. Only then must the settings be restored.
bool weft__builder_save_settings(weft_builder *b, weft__builder_settings *saved);
void weft__builder_restore_settings(weft_builder *b, const weft__builder_settings *saved);

// Makes the caller's reference to `cause`, which may be NULL, the builder's error.
void weft__builder_fail_with(weft_builder *b, weft_error *cause);

#endif
