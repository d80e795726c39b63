// The image has two parts, each of whole pages: the code, then the constants. After the code comes a stub for each
// symbol. It holds the symbol's address, as a GOT entry, and a jump through that, for callees too far for 32 bits.
#include "backends/cpu/object.h"

#include "backends/cpu/embree/embree.h"

#include <elf.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STUB_SIZE = 16, STUB_ADDRESS = 8, LARGEST_IMAGE = 1 << 30 };

static const uint64_t not_loaded = UINT64_MAX;

typedef struct section {
    Elf64_Shdr header;
    uint64_t place; // in the image
} section;

typedef struct loader {
    const unsigned char *file;
    size_t file_size;
    weft_error **error;
    section *sections;
    uint32_t section_count;
    const Elf64_Shdr *symbols, *names;
    uint64_t symbol_count;
    uint64_t stubs, code_size, page_size;
    weft__image *image;
} loader;

static weft_status refuse(const loader *l, const char *reason) {
    return weft__fail(l->error, WEFT_ERR_DEVICE, "the compiled code cannot be loaded: %s", reason);
}

static bool within(uint64_t offset, uint64_t size, uint64_t total) { return offset <= total && size <= total - offset; }

static uintptr_t find_import(const char *name) {
    const struct {
        const char *name;
        uintptr_t address;
    } imports[] = {
        {"memset", (uintptr_t)memset}, {"memcpy", (uintptr_t)memcpy}, {"memmove", (uintptr_t)memmove},
        {"fma", (uintptr_t)fma},       {"fmaf", (uintptr_t)fmaf},
    };
    for (size_t i = 0; i < WEFT__COUNT_OF(imports); i++)
        if (!strcmp(imports[i].name, name)) return imports[i].address;
    return weft__embree_import(name);
}

// ---- Reading the file, which may have any alignment ----

static weft_status read_sections(loader *l) {
    Elf64_Ehdr header;
    if (l->file_size < sizeof header) return refuse(l, "it is cut short");
    memcpy(&header, l->file, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_type != ET_REL || header.e_machine != EM_X86_64 || header.e_shentsize != sizeof(Elf64_Shdr))
        return refuse(l, "it is not an x86-64 ELF object");
    if (!within(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), l->file_size)) return refuse(l, "it is cut short");

    l->section_count = header.e_shnum;
    l->sections = weft__allocate(l->section_count * sizeof *l->sections);
    if (!l->sections) return weft__fail_memory(l->error);
    for (uint32_t i = 0; i < l->section_count; i++) {
        Elf64_Shdr *s = &l->sections[i].header;
        memcpy(s, l->file + header.e_shoff + i * sizeof *s, sizeof *s);
        l->sections[i].place = not_loaded;
        if (s->sh_type != SHT_NOBITS && !within(s->sh_offset, s->sh_size, l->file_size))
            return refuse(l, "a section lies outside the file");
        if (s->sh_type == SHT_SYMTAB) l->symbols = s;
    }
    if (!l->symbols || l->symbols->sh_link >= l->section_count) return refuse(l, "it has no symbols");
    l->symbol_count = l->symbols->sh_size / sizeof(Elf64_Sym);
    l->names = &l->sections[l->symbols->sh_link].header;
    if (l->names->sh_type != SHT_STRTAB || !l->names->sh_size || l->file[l->names->sh_offset + l->names->sh_size - 1])
        return refuse(l, "its table of names is damaged");
    return WEFT_OK;
}

static Elf64_Sym symbol_at(const loader *l, uint64_t index) {
    Elf64_Sym symbol;
    memcpy(&symbol, l->file + l->symbols->sh_offset + index * sizeof symbol, sizeof symbol);
    return symbol;
}

static const char *name_of(const loader *l, const Elf64_Sym *symbol) {
    return symbol->st_name < l->names->sh_size ? (const char *)l->file + l->names->sh_offset + symbol->st_name : "";
}

// The loaded section that holds `size` bytes at the symbol, or NULL.
static const section *home_of(const loader *l, const Elf64_Sym *symbol, uint64_t size) {
    const section *home = symbol->st_shndx < l->section_count ? &l->sections[symbol->st_shndx] : NULL;
    return home && home->place != not_loaded && within(symbol->st_value, size, home->header.sh_size) ? home : NULL;
}

// ---- Building the image ----

// Nothing unwinds through a kernel, so .eh_frame, which has a type of its own, is left out.
static weft_status place_sections(loader *l, bool executable, uint64_t *size) {
    for (uint32_t i = 0; i < l->section_count; i++) {
        const Elf64_Shdr *s = &l->sections[i].header;
        if (!(s->sh_flags & SHF_ALLOC) || !(s->sh_flags & SHF_EXECINSTR) == executable ||
            (s->sh_type != SHT_PROGBITS && s->sh_type != SHT_NOBITS))
            continue;
        if ((s->sh_flags & SHF_WRITE) && s->sh_size) return refuse(l, "it has writable data");
        uint64_t alignment = s->sh_addralign ? s->sh_addralign : 1;
        if (alignment > l->page_size || (alignment & (alignment - 1))) return refuse(l, "a section's alignment is odd");
        l->sections[i].place = weft__align_up(*size, alignment);
        if (!within(l->sections[i].place, s->sh_size, LARGEST_IMAGE)) return refuse(l, "it is too large");
        *size = l->sections[i].place + s->sh_size;
    }
    return WEFT_OK;
}

static weft_status map_sections(loader *l) {
    uint64_t size = 0;
    weft_status status = place_sections(l, true, &size);
    l->stubs = weft__align_up(size, STUB_SIZE);
    size = l->code_size = weft__align_up(l->stubs + (l->symbol_count + 1) * STUB_SIZE, l->page_size);
    if (!status) status = place_sections(l, false, &size);
    if (status) return status;

    size = weft__align_up(size, l->page_size);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return weft__fail_memory(l->error);
    *l->image = (weft__image){memory, size};
    for (uint32_t i = 0; i < l->section_count; i++) {
        const section *s = &l->sections[i];
        if (s->place != not_loaded && s->header.sh_type == SHT_PROGBITS)
            memcpy(l->image->memory + s->place, l->file + s->header.sh_offset, s->header.sh_size);
    }
    return WEFT_OK;
}

static uintptr_t write_stub(const loader *l, uint64_t symbol, uint64_t address) {
    static const unsigned char jump[STUB_ADDRESS] = {0xFF, 0x25, 2, 0, 0, 0, 0xCC, 0xCC}; // jmp *2(%rip); int3; int3
    unsigned char *stub = l->image->memory + l->stubs + symbol * STUB_SIZE;
    memcpy(stub, jump, sizeof jump);
    memcpy(stub + STUB_ADDRESS, &address, sizeof address);
    return (uintptr_t)stub;
}

static weft_status relocate(const loader *l, const section *target, const Elf64_Rela *relocation) {
    uint64_t index = ELF64_R_SYM(relocation->r_info), type = ELF64_R_TYPE(relocation->r_info);
    if (type == R_X86_64_NONE) return WEFT_OK;
    uint64_t width = type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;
    if (index >= l->symbol_count || !within(relocation->r_offset, width, target->header.sh_size))
        return refuse(l, "a relocation is damaged");
    Elf64_Sym symbol = symbol_at(l, index);
    const section *home = home_of(l, &symbol, 0);
    uint64_t value = home                           ? (uintptr_t)l->image->memory + home->place + symbol.st_value
                     : symbol.st_shndx == SHN_UNDEF ? find_import(name_of(l, &symbol))
                                                    : 0;
    if (!value)
        return weft__fail(l->error, WEFT_ERR_DEVICE, "the compiled code cannot be loaded: it needs '%s'",
                          name_of(l, &symbol));

    unsigned char *at = l->image->memory + target->place + relocation->r_offset;
    switch (type) {
    case R_X86_64_64: break;
    case R_X86_64_PC64: value -= (uintptr_t)at; break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32: value = (home ? value : write_stub(l, index, value)) - (uintptr_t)at; break;
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: value = write_stub(l, index, value) + STUB_ADDRESS - (uintptr_t)at; break;
    default: return refuse(l, "it has an unknown kind of relocation");
    }
    value += (uint64_t)relocation->r_addend;
    if (width == 4 && (int64_t)value != (int32_t)value) return refuse(l, "a relocation is out of range");
    memcpy(at, &value, width);
    return WEFT_OK;
}

static weft_status relocate_sections(const loader *l) {
    for (uint32_t i = 0; i < l->section_count; i++) {
        const Elf64_Shdr *s = &l->sections[i].header;
        if (s->sh_type != SHT_RELA) continue;
        if (s->sh_info >= l->section_count) return refuse(l, "a relocation is damaged");
        const section *target = &l->sections[s->sh_info];
        for (uint64_t j = 0; target->place != not_loaded && j < s->sh_size / sizeof(Elf64_Rela); j++) {
            Elf64_Rela relocation;
            memcpy(&relocation, l->file + s->sh_offset + j * sizeof relocation, sizeof relocation);
            weft_status status = relocate(l, target, &relocation);
            if (status) return status;
        }
    }
    return WEFT_OK;
}

static weft_status find_export(const loader *l, weft__export *export) {
    for (uint64_t i = 0; i < l->symbol_count; i++) {
        Elf64_Sym symbol = symbol_at(l, i);
        const section *home = home_of(l, &symbol, export->size);
        if (!home || (home->place < l->code_size) != export->is_code || strcmp(name_of(l, &symbol), export->name) != 0)
            continue;
        export->address = l->image->memory + home->place + symbol.st_value;
        return WEFT_OK;
    }
    return weft__fail(l->error, WEFT_ERR_DEVICE, "the compiled code cannot be loaded: it lacks '%s'", export->name);
}

static weft_status protect(const loader *l) {
    const weft__image *image = l->image;
    if (!mprotect(image->memory, l->code_size, PROT_READ | PROT_EXEC) &&
        !mprotect(image->memory + l->code_size, image->size - l->code_size, PROT_READ))
        return WEFT_OK;
    return errno == ENOMEM ? weft__fail_memory(l->error)
                           : refuse(l, "this process may not make memory executable, so use the device interp");
}

weft_status weft__object_load(const void *file, size_t size, weft__export *exports, size_t export_count,
                              weft__image *image, weft_error **error) {
    *image = (weft__image){0};
    loader l = {.file = file, .file_size = size, .error = error, .image = image};
    l.page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    weft_status status = read_sections(&l);
    if (!status) status = map_sections(&l);
    if (!status) status = relocate_sections(&l);
    for (size_t i = 0; i < export_count && !status; i++) status = find_export(&l, &exports[i]);
    if (!status) status = protect(&l);
    if (status) weft__object_unload(image);
    weft__free(l.sections);
    return status;
}

void weft__object_unload(weft__image *image) {
    if (image->memory) munmap(image->memory, image->size);
    *image = (weft__image){0};
}
