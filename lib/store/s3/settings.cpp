#include "store/s3/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "feedbench/core/error.h"
#include "feedbench/core/file.h"
#include "feedbench/core/text.h"
#include "store/http/message.h"

namespace feedbench::s3 {
namespace {

std::string first_of(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

std::map<std::string, Section> read_aws_file(const char* path_variable, const char* usual_path) {
  std::string path = first_of({variable(path_variable), usual_path});
  if (path.starts_with("~/")) path.replace(0, 1, variable("HOME"));
  const auto text = read_text(path);
  if (!text && errno != ENOENT && errno != ENOTDIR)
    throw UsageError(
        fmt::format("AWS's file {} cannot be read: {}", quoted_name(path), errno_text(errno)));
  return parse_aws_file(to_utf8(text.value_or("")));
}

}  // namespace

std::map<std::string, Section> parse_aws_file(std::string_view text) {
  std::map<std::string, Section> sections;
  Section* section = nullptr;
  std::string parent;  // Of the lines that are indented further than it.
  std::size_t parent_indent = 0;
  for (const std::string_view raw : split(text, "\r\n")) {
    const std::string_view line = trim(raw);
    const std::size_t indent = raw.find_first_not_of(" \t");
    const std::size_t equals = line.find_first_of("=:");
    if (line.starts_with('[')) {
      const auto words = split(line.substr(1, line.find(']') - 1), " \t\"");
      section = &sections[fmt::format("{}", fmt::join(words, " "))];
      parent.clear();
    } else if (section != nullptr && equals != std::string_view::npos && line[0] != '#' &&
               line[0] != ';') {
      const std::string name = lower_case(trim(line.substr(0, equals)));
      const std::string_view value = trim(line.substr(equals + 1));
      if (indent <= parent_indent) parent.clear();
      (*section)[parent + name] = value;
      if (value.empty() && parent.empty()) parent = name + ".", parent_indent = indent;
    }
  }
  return sections;
}

bool is_switched_on(const char* variable) {
  const std::string value = lower_case(feedbench::variable(variable));
  return value == "true" || value == "yes" || value == "1";
}

Settings Settings::read() {
  auto config = read_aws_file("AWS_CONFIG_FILE", "~/.aws/config");
  auto credentials = read_aws_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  const std::string name =
      first_of({variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"), "default"});
  if (name != "default" && !credentials.contains(name) && !config.contains("profile " + name))
    throw UsageError(fmt::format("AWS's files have no profile {}", quoted_name(name)));

  Settings settings{credentials[name]};
  Section& profile = settings.profile;
  profile.merge(config["profile " + name]);
  if (name == "default") profile.merge(config[name]);
  const Section& services = config["services " + profile("services")];
  const auto endpoint_for = [&](const char* service_variable, const std::string& service) {
    if (is_switched_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")) return std::string();
    return first_of({variable(service_variable), variable("AWS_ENDPOINT_URL"),
                     services(service + ".endpoint_url"), profile("endpoint_url")});
  };
  settings.endpoint = endpoint_for("AWS_ENDPOINT_URL_S3", "s3");
  settings.sts_endpoint = endpoint_for("AWS_ENDPOINT_URL_STS", "sts");
  settings.region = first_of(
      {variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), profile("region"), "us-east-1"});
  settings.ca_file = first_of({variable("AWS_CA_BUNDLE"), profile("ca_bundle")});
  settings.pays = lower_case(variable("AWS_REQUEST_PAYER")) == "requester";
  settings.signs = !is_switched_on("AWS_NO_SIGN_REQUEST");
  return settings;
}

}  // namespace feedbench::s3
