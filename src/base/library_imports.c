// A loaded library's imports, as the system's loader left them.
#include "base/library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF has addresses as integers

// glibc relocates the entries that are addresses, and musl does not.
static const void *address_in(const struct link_map *map, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    return NULL;
}

static size_t size_in(const struct link_map *map, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

// Compilers call through either table.
static uintptr_t find_slot(const struct link_map *map, const char *name) {
    static const Elf64_Sxword tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = address_in(map, DT_SYMTAB);
    const char *names = address_in(map, DT_STRTAB);
    for (size_t t = 0; symbols && names && t < WEFT__COUNT_OF(tables); t++) {
        const Elf64_Rela *entries = address_in(map, tables[t][0]);
        for (size_t i = 0; entries && i < size_in(map, tables[t][1]) / sizeof *entries; i++)
            if (!strcmp(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, name))
                return map->l_addr + entries[i].r_offset;
    }
    return 0;
}

typedef struct page {
    uintptr_t start, size;
} page;

// The loader seals the whole pages of a library's RELRO segment.
static int is_sealed(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    const page *p = data;
    for (const Elf64_Phdr *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        uintptr_t start = library->dlpi_addr + part->p_vaddr, end = p->start + p->size;
        if (part->p_type == PT_GNU_RELRO && start < end && end <= start + part->p_memsz) return 1;
    }
    return 0;
}

weft_dynamic_function weft__library_redirect(const weft_dynamic_module *library, const char *name,
                                             weft_dynamic_function replacement) {
    struct link_map *map = NULL;
    uintptr_t slot = dlinfo(weft__library_handle(library), RTLD_DI_LINKMAP, &map) ? 0 : find_slot(map, name);
    if (!slot) return NULL;
    page p = {.size = (uintptr_t)sysconf(_SC_PAGESIZE)};
    p.start = slot - slot % p.size;
    bool was_sealed = dl_iterate_phdr(is_sealed, &p);
    if (was_sealed && mprotect((void *)p.start, p.size, PROT_READ | PROT_WRITE)) return NULL;
    weft_dynamic_function before = __atomic_exchange_n((weft_dynamic_function *)slot, replacement, __ATOMIC_SEQ_CST);
    if (was_sealed) mprotect((void *)p.start, p.size, PROT_READ);
    return before;
}

// NOLINTEND(performance-no-int-to-ptr)
