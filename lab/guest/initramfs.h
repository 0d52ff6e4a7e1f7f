#pragma once

#include <set>
#include <string>
#include <string_view>

#include "probes/os/descriptor.h"

namespace ktoll {

// Writes the cpio archive that a kernel unpacks as its first root. Everything in it belongs to
// root, whoever writes it, and an entry's missing parents are made. Paths are absolute.
class Initramfs {
 public:
  explicit Initramfs(const std::string& path);

  void add_folder(const std::string& path);
  void add_file(const std::string& path, std::string_view content, unsigned permissions = 0644);
  // The content of a file on this host, through any links.
  void add_copy(const std::string& path, const std::string& source);
  // Later entries may lie behind it.
  void add_link(const std::string& path, std::string_view target);
  void add_device(const std::string& path, unsigned major_number, unsigned minor_number);
  void finish();

 private:
  struct Entry {
    unsigned mode = 0;
    std::string_view content;
    unsigned major_number = 0;
    unsigned minor_number = 0;
  };

  void add(const std::string& path, const Entry& entry);
  void write_entry(const std::string& name, const Entry& entry);

  Descriptor file_;
  std::set<std::string> paths_{"/"};
};

}  // namespace ktoll
