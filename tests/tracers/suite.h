// The tests that main.c runs on every tracer.
#ifndef WEFT_TESTS_TRACERS_SUITE_H
#define WEFT_TESTS_TRACERS_SUITE_H

void random_meshes_agree_with_brute_force(void **state);
void meshes_far_from_the_origin_agree(void **state);
void random_curves_and_boxes_agree(void **state);
void refitted_geometry_agrees(void **state);
void free_random_scenes(void);

void no_ray_escapes_a_closed_mesh(void **state);

void rays_that_are_not_numbers_miss(void **state);
void bad_triangles_are_never_hit(void **state);
void coincident_triangles_are_hit(void **state);
void a_scene_of_every_size_is_traced(void **state);
void a_vast_floor_is_as_near_as_it_should_be(void **state);
void only_linear_curves_have_caps(void **state);

#endif
