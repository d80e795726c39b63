// Every tracer against a brute force, and against what geometry says must hold.
#include "suite.h"
#include "world.h"

#include <stdlib.h>

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_meshes_agree_with_brute_force),
        cmocka_unit_test(meshes_far_from_the_origin_agree),
        cmocka_unit_test(random_curves_and_boxes_agree),
        cmocka_unit_test(refitted_geometry_agrees),
        cmocka_unit_test(no_ray_escapes_a_closed_mesh),
        cmocka_unit_test(rays_that_are_not_numbers_miss),
        cmocka_unit_test(bad_triangles_are_never_hit),
        cmocka_unit_test(coincident_triangles_are_hit),
        cmocka_unit_test(a_scene_of_every_size_is_traced),
        cmocka_unit_test(only_linear_curves_have_caps),
        cmocka_unit_test(a_vast_floor_is_as_near_as_it_should_be),
    };
    int failed = TEST_ON_EVERY_TRACER("tracers", tests);
#ifndef __SANITIZE_ADDRESS__ // these differ only in code that it cannot see into
    const struct CMUnitTest meshes[] = {cmocka_unit_test(random_meshes_agree_with_brute_force)};
    failed |= TEST_ON_MOCK_GPU("tracers", meshes);
    setenv("WEFT_CPU", "sse4", 1);
    setenv("WEFT_TRACER", "portable", 1);
    failed |= TEST_ON_DEVICE("cpu", "tracers (SSE4)", meshes);
#endif
    release_trace_kernel();
    free_random_scenes();
    return failed;
}
