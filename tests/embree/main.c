#include "embree/scene.h"

int main(int count, char **arguments) {
    if (count == 2) return trace_from_the_cache(arguments[1]);
    const struct CMUnitTest everywhere[] = {cmocka_unit_test(hits_agree_with_embree)};
    const struct CMUnitTest own[] = {
        cmocka_unit_test(hits_agree_with_embree),
        cmocka_unit_test(extreme_rays_hit_or_miss_as_they_should),
        cmocka_unit_test(rays_may_enter_nearly_singular_instances),
        cmocka_unit_test(refits_leave_earlier_scenes_alone),
        cmocka_unit_test(neighbours_may_trace_different_accels),
        cmocka_unit_test(no_ray_slips_between_triangles),
    };
    int failed = test_on_native_tracers("native tracers", own, TEST_COUNT(own));
    failed |= test_on_portable_tracers("agreement", everywhere, TEST_COUNT(everywhere));
    failed |= run_tests_of_leaves();
    return failed | run_loading_tests();
}
