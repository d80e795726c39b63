#include "spirv/suite.h"

#include <stdlib.h>

int main(void) {
    setenv("WEFT_MATH_SAMPLES", getenv("WEFT_TEST_FULL") ? "4000" : "500", 0);
    const struct CMUnitTest passes[] = {
        cmocka_unit_test(lowered_control_flow_computes_the_same),
        cmocka_unit_test(division_and_roots_are_correctly_rounded),
        cmocka_unit_test(an_emulated_multiply_add_rounds_once),
#ifndef __SANITIZE_ADDRESS__ // they are slow there, and test only arithmetic
        cmocka_unit_test(the_unfused_library_keeps_its_promises),
        cmocka_unit_test(the_library_does_without_subnormals),
#endif
    };
    const struct CMUnitTest emitter[] = {
        cmocka_unit_test(every_op_is_spelled_at_every_type),
        cmocka_unit_test(every_access_is_spelled_in_every_memory),
        cmocka_unit_test(kernels_are_valid_with_all_features_and_none),
        cmocka_unit_test(what_fails_in_nvidias_compiler_is_avoided),
        cmocka_unit_test(what_a_device_lacks_is_named),
        cmocka_unit_test(limits_are_refused),
    };
    const struct CMUnitTest running[] = {
        cmocka_unit_test(random_control_flow_computes_the_same),
        cmocka_unit_test(shared_atomics_of_two_widths_meet_in_one_variable),
        cmocka_unit_test(tables_of_any_size_are_read),
    };
    int status = TEST_ONCE("shader passes", passes) | TEST_ONCE("spirv", emitter) |
                 TEST_ON_EVERY_DEVICE("barriers and cells", running);
    close_lowered();
    mpfr_free_cache();
    return status;
}
