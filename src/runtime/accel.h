// Geometries and accels, as the runtime sees them.
//
// What kernels are given is an *edition* of an accel. Each build or update makes a new one, in memory of its own, and a
// dispatch takes the one that is current when it is submitted. So a build never disturbs queued work on any stream.
#ifndef WEFT_RUNTIME_ACCEL_H
#define WEFT_RUNTIME_ACCEL_H

#include "rays/tree.h"
#include "runtime/runtime.h"

#include <weft/accel.h>

// ---- Geometries ----

struct weft_geometry {
    weft__references references;
    weft__storage *name;           // has no memory, only the title and the device
    weft_buffer *points, *indices; // references, or NULL
    weft__shape_desc shape;        // but for the host's copies of those

    pthread_mutex_t lock; // for the rest
    weft__tree *tree;     // from the last build, or NULL
};

// A reference to its last build, or NULL if there has been none.
weft__tree *weft__geometry_tree(weft_geometry *geometry);

weft_status weft__check_build_flags(weft_build_flags flags, const char *title, weft_error **error);

// Checks that `stream` can build what has this name.
weft_status weft__check_build(const weft_stream *stream, const weft__storage *name, weft_build_request request,
                              weft_error **error);

// ---- Instances ----

enum { FIELD_TRANSFORM, FIELD_MASK, FIELD_OPACITY, FIELD_USER_ID, INSTANCE_FIELD_COUNT };

typedef struct weft__instance {
    weft_geometry *geometry;
    weft__instance_record record;
    // For each field, which of the host's changes set it. Where that is as in the last edition, that edition's value
    // stands, since a kernel may have set it.
    uint64_t changes[INSTANCE_FIELD_COUNT];
} weft__instance;

void weft__copy_field(weft__instance_record *to, const weft__instance_record *from, int field);

// ---- Editions ----

// What rays see: the result of one build.
typedef struct weft__scene {
    weft__resource resource;
    weft__storage *storage;   // held as a resource: the header and the trees
    uint32_t shapes;          // WEFT__HAS_ bits
    weft__traceable *native;  // a reference, if the device's own tracer has the trees
    weft__placed_tree *trees; // references to those in the storage, if they are large enough for the next build to copy
    uint32_t tree_count;
} weft__scene;

// From the last build of each geometry, and from `records` rather than the instances' own. The caller also gets a
// handle to its storage. `last` may be NULL, and `error` may not.
weft__scene *weft__scene_build(weft_accel *accel, const weft__instance *instances, const weft__instance_record *records,
                               uint32_t count, const weft__scene *last, weft_error **error);

// The host changes nothing in one but the flags.
typedef struct weft__edition {
    weft__resource resource;
    weft__scene *scene;                   // a reference, which an update passes on
    weft__storage *storage;               // held as a resource: the records
    atomic_bool may_be_set;               // it has been given to a kernel that sets instances
    atomic_bool is_replaced;              // by a later one
    struct weft__commitment *commitments; // overtaking.c's, under the schedule's lock
    uint32_t count;
    weft__instance instances[]; // as they were uploaded, without their geometries
} weft__edition;

// ---- Accels ----

struct weft_accel {
    weft__references references;
    weft__storage *name; // has no memory, and stands for the accel in messages and in a graph's hazards
    char *label;         // or NULL
    weft_build_flags flags;
    pthread_mutex_t build_lock; // taken first, and never held while waiting for the host

    pthread_mutex_t lock;      // for the rest
    weft__instance *instances; // with the recorded changes. Each holds its geometry
    uint32_t count, capacity;
    uint64_t change_count;
    weft__edition *edition; // a reference, with a handle to each of its two storages; or NULL
};

// A reference to the current edition, or NULL if there is none.
weft__edition *weft__accel_edition(weft_accel *accel);

// Device memory that is named after the accel.
weft__storage *weft__accel_storage(const weft_accel *accel, uint64_t size, const void *data, weft_error **error);

// Gives up what an accel holds of an edition, which may be NULL.
void weft__edition_retire(weft__edition *edition);

weft__accel_argument weft__accel_argument_of(const weft__edition *edition);

#endif
