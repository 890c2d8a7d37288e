#include "plait/io/foreign_file.hpp"

#include <string>

#include "plait/io/error.hpp"
#include "plait/io/text.hpp"

namespace plait::io {

void refuse_if_placeholder(std::string_view first_bytes, const std::filesystem::path& path) {
  constexpr std::string_view blanks_and_byte_order_mark = " \t\r\n\xef\xbb\xbf";
  const std::string text =
      lower_case(std::string(skip(first_bytes.substr(0, 256), blanks_and_byte_order_mark)));
  // Where symlinks are unavailable, git leaves the link's target as the file's text.
  if (text.starts_with("/annex/objects/") || skip(text, "./").starts_with("git/annex/objects/")) {
    throw FileError(path, "is a git-annex pointer, not the data",
                    "download the data first with `datalad get` or `git annex get`");
  }
  if (text.starts_with("version https://git-lfs")) {
    throw FileError(path, "is a Git LFS pointer, not the data",
                    "download the data first with `git lfs pull`");
  }
  if (text.starts_with("<!doctype") || text.starts_with("<html") || text.starts_with("<?xml")) {
    throw FileError(path, "is a web page or other markup, not the data",
                    "if it was downloaded, sign in or use the direct link and download it again");
  }
}

void refuse_foreign(std::string_view first_bytes, const std::filesystem::path& path) {
  refuse_if_placeholder(first_bytes, path);
  if (first_bytes.starts_with("mrtrix image")) {
    throw FileError(path, "is an MRtrix image", "convert it with `mrconvert in.mif out.nii.gz`");
  }
  if (first_bytes.starts_with("PK\3\4")) {
    throw FileError(path, "is a zip or .npz archive", "unzip it and name one of its files");
  }
  if (first_bytes.starts_with("\x1f\x8b")) {
    throw FileError(path, "was gzipped twice", "run `gunzip` on it once");
  }
  constexpr std::size_t dicom_preamble = 128;
  if (first_bytes.size() > dicom_preamble && first_bytes.substr(dicom_preamble, 4) == "DICM") {
    throw FileError(path, "is DICOM", "convert its folder with `dcm2niix`");
  }
  throw FileError(path, "is neither NIfTI nor .npy", "convert it to one of these");
}

}  // namespace plait::io
