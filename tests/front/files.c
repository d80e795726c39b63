#include "front/files.h"

#include "base/file.h"
#include "support/harness.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

weft__text read_test_file(const char *path) {
    weft__text text = {0};
    weft_error *error = NULL;
    weft__file_read(path, SIZE_MAX, &text, &error);
    TEST_OK(error);
    return text;
}

const char *write_test_file(const char *name, const char *text) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%.*s", test_directory(), (int)(strchr(name, '/') ? strcspn(name, "/") : 0), name);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%s", test_directory(), name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    return path;
}
