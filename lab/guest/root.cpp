#include "lab/guest/root.h"

#include <filesystem>

#include "lab/guest/init.h"
#include "lab/guest/initramfs.h"
#include "probes/os/interrupt.h"
#include "probes/os/programs.h"
#include "records/files.h"
#include "records/text.h"

namespace ktoll {
namespace {

namespace fs = std::filesystem;

void add_skeleton(Initramfs& root) {
  root.add_device("/dev/console", 5, 1);
  root.add_device("/dev/null", 1, 3);
  root.add_file("/init", "#!/bin/ktoll guest-init\n", 0755);
  root.add_file("/etc/passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n");
  root.add_file("/etc/group", "root:x:0:\nnogroup:x:65534:\n");
  root.add_file("/etc/hosts", "127.0.0.1 localhost guest\n");
  // Whichever of these a distribution's programs expect their loader and libraries in.
  root.add_folder("/usr/lib");
  for (const char* alias : {"/lib", "/lib64", "/usr/lib64"}) root.add_link(alias, "/usr/lib");
  root.add_folder("/usr/bin");
  root.add_link("/bin", "/usr/bin");
}

void carry(Initramfs& root, ProgramSet& programs, const std::string& name) {
  const auto add = [&](const std::string& inside, const std::string& source) {
    throw_if_interrupted();
    root.add_copy(inside, source);
    programs.add_libraries_of(source);
  };
  const auto program = contains(name, "/") ? std::nullopt : find_program(name);
  std::error_code ignored;
  if (program) {
    add("/bin/" + name, *program);
  } else if (fs::is_directory(name, ignored)) {
    for (const std::string& file : files_below(name)) {
      add(fs::absolute(file).lexically_normal(), file);
    }
  } else if (fs::exists(name, ignored)) {
    add(fs::absolute(name).lexically_normal(), name);
  } else {
    throw BadInput("'" + name + "' is no file, folder or program, so the guest cannot be given it");
  }
}

}  // namespace

void write_guest_root(const std::string& path, ProgramSet programs, const Arguments& command,
                      std::vector<std::string> carried, bool emulated) {
  Initramfs root(path);
  add_skeleton(root);
  // For the host probe, since an Arm CPU does not show that it is emulated.
  if (emulated) root.add_file("/run/ktoll-emulated", "");

  Arguments words = command;
  if (!programs.programs().contains(words.at(0))) carried.push_back(words[0]);
  if (contains(words[0], "/")) words[0] = fs::absolute(words[0]).lexically_normal();
  const std::string terminator(1, '\0');
  root.add_file(guest_command_file, join(words, terminator) + terminator);

  for (const std::string& name : carried) carry(root, programs, name);
  for (const auto& [name, source] : programs.programs()) root.add_copy("/bin/" + name, source);
  for (const auto& [name, source] : programs.libraries()) root.add_copy("/lib/" + name, source);
  root.finish();
}

}  // namespace ktoll
