weft_add_test(formats_gpujs weft gpujs.c HELPERS ../gpujs/common.c)
# Its own weft__build_id keeps the archive's out of the link.
weft_add_test(formats_cache weft_internal cache.c)
weft_add_python_test(formats)
