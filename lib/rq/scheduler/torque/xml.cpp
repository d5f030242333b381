#include "rq/scheduler/torque/xml.hpp"

#include <pugixml.hpp>

#include "rq/base/strings.hpp"

namespace rq::torque {
namespace {

pbs::Record record_of(const pugi::xml_node& element) {
  pbs::Record record;
  for (const pugi::xml_node& attribute : element.children()) {
    const std::string name = attribute.name();
    for (const pugi::xml_node& part : attribute.children()) {
      if (part.type() == pugi::node_element) {
        record.add(name + "." + part.name(), part.child_value());
      } else {
        record.add(name, part.value());
      }
    }
  }
  record.name = record.text(record.has("Job_Id") ? "Job_Id" : "name");
  return record;
}

}  // namespace

pbs::Listing read_xml_listing(std::string_view output) {
  const std::size_t start = output.find("<Data");
  if (start == std::string_view::npos || contains(output.substr(0, start), " = ")) {
    pbs::Listing listing = pbs::read_listing(output);
    listing.whole = listing.whole && !(listing.records.empty() && trim(output).starts_with('<'));
    return listing;
  }
  const std::string_view xml = output.substr(start);
  pugi::xml_document document;
  pbs::Listing listing;
  listing.whole = document.load_buffer(xml.data(), xml.size(), pugi::parse_default | pugi::parse_fragment,
                                       pugi::encoding_utf8);
  if (!listing.whole) return listing;
  for (const pugi::xml_node& data : document.children("Data")) {
    for (const pugi::xml_node& element : data.children()) listing.records.push_back(record_of(element));
  }
  return listing;
}

}  // namespace rq::torque
