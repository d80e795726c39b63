// What the formats of pictures share.
#ifndef WEFT_CLI_PICTURE_H
#define WEFT_CLI_PICTURE_H

#include "array.h"
#include "file.h"

enum { MAX_PIXELS = 1 << 29 };

// Each sets `orientation` to EXIF's, if the file has one.
bool picture_png_read(const contents *file, array *result, unsigned *orientation);
bool picture_jpeg_read(const contents *file, array *result, unsigned *orientation);

// From 1 to 8, or 0 if the data has none or is damaged. It starts with a TIFF header.
unsigned exif_orientation(const unsigned char *data, uint64_t size);

#endif
