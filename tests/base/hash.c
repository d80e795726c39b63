#include "base/hash.h"
#include "support/harness.h"

// From OpenSSL's SipHash, for the bytes 0, 1, 2 and so on.
static const struct {
    size_t size;
    uint64_t low, high, hash;
} vectors[] = {
    {0, 0xE6A825BA047F81A3, 0x930255C71472F66D, 0xABAC0158050FC4DC},
    {1, 0x44AF996BD8C187DA, 0x45FC229B11597634, 0xC9F49BF37D57CA93},
    {7, 0x53C1DBD8BEEBF1A1, 0x3982F01FA64AB8C0, 0xD3927D989BB11140},
    {8, 0x61F55862BAA9623B, 0xB49714F364E2830F, 0x369095118D299A8E},
    {15, 0x11A8B03399E99354, 0xD9C3CF970FEC087E, 0xD320D86D2A519956},
    {63, 0x4A83502F77D15051, 0x7CBD3F979A063E50, 0x9D199062B7BBB3A8},
};

static void hashes_are_siphash(void **state) {
    (void)state;
    unsigned char bytes[64];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (unsigned char)i;
    for (size_t i = 0; i < TEST_COUNT(vectors); i++) {
        weft__digest digest = weft__digest_of(bytes, vectors[i].size);
        assert_int_equal(digest.low, vectors[i].low);
        assert_int_equal(digest.high, vectors[i].high);
        assert_int_equal(weft__hash(bytes, vectors[i].size), vectors[i].hash);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(hashes_are_siphash)};
    return TEST_ONCE("hash", tests);
}
