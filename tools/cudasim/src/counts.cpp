// Counts what an application asks of the devices, and writes the counts as CSV files.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "driver.h"
#include "image.h"

using namespace cudasim;

struct Use {
  const Kernel *kernel;
  size_t blocks; // in its largest launch
  size_t resident;
};

Counts cudasim::counts;

// By module and kernel.
static std::map<std::pair<void *, std::string>, Use> uses;

void cudasim::count_launch(void *library, const std::string &name, const Kernel &kernel,
                           size_t blocks, size_t resident) {
  counts.launches++;
  Use &use = uses[{library, name}];
  if (blocks > use.blocks) {
    use = {&kernel, blocks, resident};
  }
}

// A new process with an empty cache would have to compile each of them.
static size_t modules_used() {
  std::set<void *> libraries;
  for (const auto &[key, use] : uses) {
    libraries.insert(key.first);
  }
  return libraries.size();
}

static void write_totals(std::ofstream out) {
  out << "launches,library_calls,waits,uploads,bytes_to_device,bytes_to_host,pageable_copies,"
         "mappings,kernel_bytes,modules\n";
  for (size_t count :
       {counts.launches, counts.library_calls, counts.waits, counts.uploads, counts.bytes_to_device,
        counts.bytes_to_host, counts.pageable_copies, counts.mappings, counts.kernel_bytes}) {
    out << count << ',';
  }
  out << modules_used() << '\n';
}

static std::filesystem::path real_cubin(void *library) {
  link_map *map;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  return std::filesystem::path(map->l_name).replace_filename(cubin_file);
}

static void write_kernels(std::ofstream out) {
  out << "kernel,registers,spilled_bytes,divisions,blocks,resident,cubin\n";
  for (const auto &[key, use] : uses) {
    const Kernel &kernel = *use.kernel;
    out << key.second << ',' << kernel.registers << ',' << kernel.spilled_bytes << ','
        << kernel.divisions << ',' << use.blocks << ',' << use.resident << ','
        << std::quoted(real_cubin(key.first).string(), '"', '"') << '\n';
  }
}

// Writes the totals to paths[0] and the kernels launched to paths[1], and starts again from zero.
extern "C" void cudasim_take_counts(char **paths) {
  std::lock_guard guard(lock);
  write_totals(std::ofstream(paths[0]));
  write_kernels(std::ofstream(paths[1]));
  counts = {};
  uses.clear();
}
