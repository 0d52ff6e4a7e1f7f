#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// What a guest tells the host. It all goes over the serial console, between the kernel's own
// lines, since that is the one device that every distribution's kernel drives without modules.
namespace ktoll {

using GuestFiles = std::map<std::string, std::string>;  // content, by relative path

// The lines that the guest writes.
std::string started_message();
std::string said_message(std::string_view line);  // of the command's standard error
std::string file_message(std::string_view name, std::string_view content);
std::string ended_message(int exit_code);

// The host's end.
class ConsoleReader {
 public:
  // Throws Failed where a message is damaged.
  void take(std::string_view line);

  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }
  [[nodiscard]] const std::string& last_said() const { return last_said_; }
  [[nodiscard]] const GuestFiles& files() const { return files_; }
  // The kernel's reason, if it has panicked.
  [[nodiscard]] const std::string& panic() const { return panic_; }
  // The last lines of the kernel and the command.
  [[nodiscard]] std::string tail() const;

 private:
  void take_message(std::string_view verb, const std::string& text);
  void finish_file(std::string_view size_and_name);
  void remember(std::string_view line);

  bool started_ = false;
  std::optional<int> exit_code_;
  std::string last_said_;
  std::string unnamed_content_;
  GuestFiles files_;
  std::string panic_;
  std::deque<std::string> tail_;
};

}  // namespace ktoll
