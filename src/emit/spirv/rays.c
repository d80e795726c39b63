// The native functions of src/kernels/rays/ray_queries.weft, as instructions of SPV_KHR_ray_query.
//
// Those of a query take its number first, which is a constant and names its variable. Those that ask about an
// intersection then take a constant that is 0 for the candidate and 1 for the committed one.
#include "emit/spirv/emitter.h"

#include <string.h>

static const struct {
    const char *name;
    uint32_t opcode;
} natives[] = {
    {"native_query_start", SpvOpRayQueryInitializeKHR},
    {"native_query_proceed", SpvOpRayQueryProceedKHR},
    {"native_query_confirm", SpvOpRayQueryConfirmIntersectionKHR},
    {"native_query_generate", SpvOpRayQueryGenerateIntersectionKHR},
    {"native_query_type", SpvOpRayQueryGetIntersectionTypeKHR},
    {"native_query_t", SpvOpRayQueryGetIntersectionTKHR},
    {"native_query_tag", SpvOpRayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR},
    {"native_query_instance", SpvOpRayQueryGetIntersectionInstanceCustomIndexKHR},
    {"native_query_primitive", SpvOpRayQueryGetIntersectionPrimitiveIndexKHR},
    {"native_query_barycentrics", SpvOpRayQueryGetIntersectionBarycentricsKHR},
    {"native_query_object_origin", SpvOpRayQueryGetIntersectionObjectRayOriginKHR},
    {"native_query_object_direction", SpvOpRayQueryGetIntersectionObjectRayDirectionKHR},
    {"native_load_address", SpvOpLoad},
    {"native_load_point", SpvOpLoad},
};

enum { MOST_ARGS = 12 };

static weft__id query_variable(weft__spirv_emitter *e, uint32_t number) {
    weft__spirv_capability(e, SpvCapabilityRayQueryKHR);
    weft__spirv_extension(e, SpvCapabilityRayQueryKHR, "SPV_KHR_ray_query");
    weft__id type = weft__spirv_declare(e, SpvOpTypeRayQueryKHR, 0, NULL, 0);
    weft__id *variable = weft__spirv_slot(e, WORDS(SpvOpRayQueryInitializeKHR, number));
    if (!*variable) *variable = weft__spirv_variable(e, SpvStorageClassPrivate, type, 0);
    return *variable;
}

static weft__id vector_type(weft__spirv_emitter *e, weft__type type, uint32_t count) {
    return count == 1 ? weft__spirv_type(e, type) : TYPE(e, SpvOpTypeVector, weft__spirv_type(e, type), count);
}

// The args are the query, the scene's address, the flags, the mask, and the eight floats of a ray.
static void write_start(weft__spirv_emitter *e, const weft__id *args) {
    weft__id type = weft__spirv_declare(e, SpvOpTypeAccelerationStructureKHR, 0, NULL, 0);
    weft__id scene = VALUE_OF(e, SpvOpConvertUToAccelerationStructureKHR, type, args[1]);
    weft__id origin = weft__spirv_value(e, SpvOpCompositeConstruct, vector_type(e, TYPE_F32, 3), args + 4, 3);
    weft__id direction = weft__spirv_value(e, SpvOpCompositeConstruct, vector_type(e, TYPE_F32, 3), args + 8, 3);
    STATEMENT(e, SpvOpRayQueryInitializeKHR, args[0], scene, args[2], args[3], origin, args[7], direction, args[11]);
}

bool weft__spirv_write_native(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *call = &e->code->instrs[ref];
    const weft__function *callee = &e->unit->functions.items[call->link];
    uint32_t opcode = 0, count = callee->result_count;
    for (size_t i = 0; i < WEFT__COUNT_OF(natives); i++)
        if (!strcmp(natives[i].name, callee->name)) opcode = natives[i].opcode;
    if (!opcode || !call->arg_count || call->arg_count > MOST_ARGS) return false;
    weft__id args[MOST_ARGS] = {0};
    for (uint32_t i = 0; i < call->arg_count; i++) args[i] = weft__spirv_ref(e, call->args[i]);
    if (opcode != SpvOpLoad) {
        if (!weft__is_const(e->code, call->args[0])) return false;
        args[0] = query_variable(e, (uint32_t)e->code->instrs[call->args[0]].immediate);
    }
    if (opcode == SpvOpRayQueryInitializeKHR)
        write_start(e, args);
    else if (!count)
        weft__spirv_put(e, e->section, opcode, args, call->arg_count);
    if (!count) return true;

    weft__type part = callee->result_types[0];
    weft__id type = vector_type(e, part, count);
    weft__id whole = opcode == SpvOpLoad ? weft__spirv_load(e, type, args[0], count * weft__type_bytes(part))
                                         : weft__spirv_value(e, opcode, type, args, call->arg_count);
    for (uint32_t i = 0; i < count; i++)
        e->values[ref + 1 + i] = count == 1 ? whole : VALUE(e, SpvOpCompositeExtract, part, whole, i);
    return true;
}
