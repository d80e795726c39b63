# Writes a digest of every source under FOLDER, and of the public headers, to OUTPUT, so that no build reads another's
# cached kernels.
file(GLOB_RECURSE files ${FOLDER}/*.c ${FOLDER}/*.h ${FOLDER}/*.def ${FOLDER}/*.weft)
file(GLOB_RECURSE headers ${FOLDER}/../include/*.h)
foreach(name IN LISTS files headers)
    file(SHA256 ${name} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 id "${digests}")
file(WRITE ${OUTPUT} "#include \"base/generated.h\"\nconst char weft__build_id[] = \"${id}\";\n")
