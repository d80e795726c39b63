# In front of the oldest LLVM, which is the one that Weft prefers. A sanitized run uses the normal build's.
set(names "")
foreach(version RANGE 15 40)
    list(APPEND names libLLVM-${version}.so.1 libLLVM.so.${version}.1)
endforeach()
find_library(LLVM_SHARED_LIBRARY NAMES ${names})

if(LLVM_SHARED_LIBRARY AND NOT WEFT_SANITIZE)
    add_library(llvm_memo MODULE memo.c ${PROJECT_SOURCE_DIR}/src/base/hash.c)
    target_include_directories(llvm_memo PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(llvm_memo PRIVATE _GNU_SOURCE)
    target_link_libraries(llvm_memo PRIVATE ${LLVM_SHARED_LIBRARY} ${CMAKE_DL_LIBS})
    # Weft puts off loading only a file with a version in its name.
    string(REGEX MATCH "libLLVM(-|\\.so\\.)([0-9]+)" name ${LLVM_SHARED_LIBRARY})
    set_target_properties(llvm_memo PROPERTIES OUTPUT_NAME LLVM-${CMAKE_MATCH_2}-memo C_VISIBILITY_PRESET hidden)
endif()
