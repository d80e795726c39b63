// Values for image and volume parameters. Their elements are texels, and their axes are ([depth,] height, width).
#ifndef WEFT_CLI_TEXELS_H
#define WEFT_CLI_TEXELS_H

#include "value.h"

static inline bool type_has_texels(const weft_type *type) {
    return weft_type_kind(type) == WEFT_KIND_IMAGE || weft_type_kind(type) == WEFT_KIND_VOLUME;
}

// From the VALUE of `--arg NAME=VALUE`. The value's bytes are those of `*storage`.
bool texels_parse(const char *text, const weft_type *type, value *result, weft_storage *storage);

weft_image *texels_upload(weft_device *device, const char *label, const weft_type *type, const value *data,
                          weft_storage storage, weft_error **error);

// Leaves `data` with texels of the parameter's type, whatever the storage was.
void texels_download(weft_image *image, value *data, weft_error **error);

#endif
