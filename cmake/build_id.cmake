# Writes a digest of every source under FOLDER to OUTPUT, so that no build reads another's cached kernels.
file(GLOB_RECURSE files ${FOLDER}/*.c ${FOLDER}/*.h ${FOLDER}/*.def ${FOLDER}/*.weft)
foreach(name IN LISTS files)
    file(SHA256 ${name} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 id "${digests}")
file(WRITE ${OUTPUT} "#include \"base/generated.h\"\nconst char weft__build_id[] = \"${id}\";\n")
