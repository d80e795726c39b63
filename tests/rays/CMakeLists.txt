# The rules of scenes, tracing and queries, with values worked out by hand.
find_package(Threads REQUIRED)
weft_add_test(rays_rules weft rules.c hits.c queries.c changes.c order.c HELPERS stage.c)
target_link_libraries(test_rays_rules PRIVATE Threads::Threads)
weft_add_test(rays_language weft language.c HELPERS stage.c)

# Links the library's objects, to make allocations fail.
weft_add_test(rays_refusals weft_internal refusals.c HELPERS stage.c)
target_link_options(test_rays_refusals PRIVATE -Wl,--wrap=calloc,--wrap=realloc)
