// The numbers that the emitter uses, under the names that Khronos's headers give them.
#ifndef WEFT_EMIT_SPIRV_CODES_H
#define WEFT_EMIT_SPIRV_CODES_H

// NOLINTBEGIN(readability-identifier-naming)
// clang-format off
// Instructions.
enum {
    SpvOpString = 7, SpvOpLine = 8, SpvOpExtension = 10, SpvOpExtInstImport = 11, SpvOpExtInst = 12,
    SpvOpMemoryModel = 14, SpvOpEntryPoint = 15, SpvOpExecutionMode = 16, SpvOpCapability = 17, SpvOpTypeVoid = 19,
    SpvOpTypeBool = 20, SpvOpTypeInt = 21, SpvOpTypeFloat = 22, SpvOpTypeVector = 23, SpvOpTypeArray = 28,
    SpvOpTypeStruct = 30, SpvOpTypePointer = 32, SpvOpTypeFunction = 33, SpvOpConstantTrue = 41,
    SpvOpConstantFalse = 42, SpvOpConstant = 43, SpvOpConstantComposite = 44, SpvOpConstantNull = 46,
    SpvOpSpecConstant = 50, SpvOpSpecConstantComposite = 51, SpvOpFunction = 54, SpvOpFunctionParameter = 55,
    SpvOpFunctionEnd = 56, SpvOpFunctionCall = 57, SpvOpVariable = 59, SpvOpLoad = 61, SpvOpStore = 62,
    SpvOpAccessChain = 65, SpvOpDecorate = 71, SpvOpMemberDecorate = 72, SpvOpCompositeConstruct = 80,
    SpvOpCompositeExtract = 81, SpvOpConvertFToU = 109, SpvOpConvertFToS = 110, SpvOpConvertSToF = 111,
    SpvOpConvertUToF = 112, SpvOpUConvert = 113, SpvOpSConvert = 114, SpvOpFConvert = 115, SpvOpConvertUToPtr = 120,
    SpvOpBitcast = 124, SpvOpSNegate = 126, SpvOpFNegate = 127, SpvOpIAdd = 128, SpvOpFAdd = 129, SpvOpISub = 130,
    SpvOpFSub = 131, SpvOpIMul = 132, SpvOpFMul = 133, SpvOpUDiv = 134, SpvOpSDiv = 135, SpvOpFDiv = 136,
    SpvOpUMod = 137, SpvOpUMulExtended = 151, SpvOpSMulExtended = 152, SpvOpIsNan = 156, SpvOpLogicalNotEqual = 165,
    SpvOpLogicalOr = 166, SpvOpLogicalAnd = 167, SpvOpLogicalNot = 168, SpvOpSelect = 169, SpvOpIEqual = 170,
    SpvOpINotEqual = 171, SpvOpULessThan = 176, SpvOpSLessThan = 177, SpvOpULessThanEqual = 178,
    SpvOpSLessThanEqual = 179, SpvOpFOrdEqual = 180, SpvOpFUnordNotEqual = 183, SpvOpFOrdLessThan = 184,
    SpvOpFOrdLessThanEqual = 188, SpvOpShiftRightLogical = 194, SpvOpShiftRightArithmetic = 195,
    SpvOpShiftLeftLogical = 196, SpvOpBitwiseOr = 197, SpvOpBitwiseXor = 198, SpvOpBitwiseAnd = 199, SpvOpNot = 200,
    SpvOpBitFieldSExtract = 202, SpvOpBitReverse = 204, SpvOpBitCount = 205, SpvOpControlBarrier = 224,
    SpvOpMemoryBarrier = 225, SpvOpCopyObject = 83, SpvOpAtomicExchange = 229, SpvOpAtomicCompareExchange = 230,
    SpvOpAtomicIAdd = 234, SpvOpAtomicSMin = 236, SpvOpAtomicUMin = 237, SpvOpAtomicSMax = 238, SpvOpAtomicUMax = 239,
    SpvOpAtomicAnd = 240, SpvOpAtomicOr = 241, SpvOpAtomicXor = 242, SpvOpPhi = 245, SpvOpLoopMerge = 246,
    SpvOpSelectionMerge = 247, SpvOpLabel = 248, SpvOpBranch = 249, SpvOpBranchConditional = 250, SpvOpReturn = 253,
    SpvOpReturnValue = 254, SpvOpUnreachable = 255, SpvOpGroupNonUniformBallot = 339, SpvOpGroupNonUniformShuffle = 345,
    SpvOpAtomicFAddEXT = 6035,
};

// Those of the set GLSL.std.450.
enum {
    GLSLstd450RoundEven = 2, GLSLstd450Trunc = 3, GLSLstd450FAbs = 4, GLSLstd450SAbs = 5, GLSLstd450Floor = 8,
    GLSLstd450Ceil = 9, GLSLstd450Sin = 13, GLSLstd450Cos = 14, GLSLstd450Exp2 = 29, GLSLstd450Log2 = 30,
    GLSLstd450Sqrt = 31, GLSLstd450InverseSqrt = 32, GLSLstd450UMin = 38, GLSLstd450SMin = 39, GLSLstd450UMax = 41,
    GLSLstd450SMax = 42, GLSLstd450Fma = 50, GLSLstd450FindILsb = 73, GLSLstd450FindUMsb = 75, GLSLstd450NMin = 79,
    GLSLstd450NMax = 80,
};

// What a module declares.
enum {
    SpvCapabilityShader = 1, SpvCapabilityFloat64 = 10, SpvCapabilityInt64 = 11, SpvCapabilityInt64Atomics = 12,
    SpvCapabilityGroupNonUniform = 61, SpvCapabilityGroupNonUniformBallot = 64,
    SpvCapabilityGroupNonUniformShuffle = 65, SpvCapabilityStorageBuffer16BitAccess = 4433,
    SpvCapabilityStorageBuffer8BitAccess = 4448, SpvCapabilityDenormPreserve = 4464,
    SpvCapabilitySignedZeroInfNanPreserve = 4466, SpvCapabilityRoundingModeRTE = 4467,
    SpvCapabilityPhysicalStorageBufferAddresses = 5347, SpvCapabilityAtomicFloat32AddEXT = 6033,
    SpvCapabilityAtomicFloat64AddEXT = 6034, SpvAddressingModelPhysicalStorageBuffer64 = 5348,
    SpvMemoryModelGLSL450 = 1, SpvExecutionModelGLCompute = 5, SpvExecutionModeLocalSize = 17,
    SpvExecutionModeDenormPreserve = 4459, SpvExecutionModeSignedZeroInfNanPreserve = 4461,
    SpvExecutionModeRoundingModeRTE = 4462, SpvExecutionModeMaximallyReconvergesKHR = 6023,
};

// Operands.
enum {
    SpvStorageClassInput = 1, SpvStorageClassWorkgroup = 4, SpvStorageClassPrivate = 6, SpvStorageClassPushConstant = 9,
    SpvStorageClassPhysicalStorageBuffer = 5349, SpvDecorationSpecId = 1, SpvDecorationBlock = 2,
    SpvDecorationBuiltIn = 11, SpvDecorationVolatile = 21, SpvDecorationCoherent = 23, SpvDecorationNonWritable = 24,
    SpvDecorationOffset = 35, SpvDecorationNoContraction = 42, SpvBuiltInWorkgroupSize = 25, SpvBuiltInWorkgroupId = 26,
    SpvBuiltInLocalInvocationId = 27, SpvBuiltInSubgroupSize = 36, SpvBuiltInSubgroupLocalInvocationId = 41,
    SpvScopeDevice = 1, SpvScopeWorkgroup = 2, SpvScopeSubgroup = 3, SpvMemorySemanticsAcquireReleaseMask = 8,
    SpvMemorySemanticsUniformMemoryMask = 64, SpvMemorySemanticsWorkgroupMemoryMask = 256,
    SpvMemoryAccessVolatileMask = 1, SpvMemoryAccessAlignedMask = 2, SpvLoopControlDontUnrollMask = 2,
    SpvSelectionControlDontFlattenMask = 2,
};

// Ray queries.
enum {
    SpvCapabilityRayQueryKHR = 4472, SpvOpConvertUToAccelerationStructureKHR = 4447, SpvOpTypeRayQueryKHR = 4472,
    SpvOpRayQueryInitializeKHR = 4473, SpvOpRayQueryGenerateIntersectionKHR = 4475,
    SpvOpRayQueryConfirmIntersectionKHR = 4476, SpvOpRayQueryProceedKHR = 4477,
    SpvOpRayQueryGetIntersectionTypeKHR = 4479, SpvOpTypeAccelerationStructureKHR = 5341,
    SpvOpRayQueryGetIntersectionTKHR = 6018, SpvOpRayQueryGetIntersectionInstanceCustomIndexKHR = 6019,
    SpvOpRayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR = 6021,
    SpvOpRayQueryGetIntersectionPrimitiveIndexKHR = 6023,
    SpvOpRayQueryGetIntersectionBarycentricsKHR = 6024, SpvOpRayQueryGetIntersectionObjectRayDirectionKHR = 6027,
    SpvOpRayQueryGetIntersectionObjectRayOriginKHR = 6028,
};
// clang-format on
// NOLINTEND(readability-identifier-naming)

#endif
