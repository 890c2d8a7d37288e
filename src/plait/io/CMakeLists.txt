target_sources(plait PRIVATE
  alignment.cpp
  atomic_file.cpp
  byte_order.cpp
  byte_reader.cpp
  checksum.cpp
  deflater.cpp
  file.cpp
  file_name.cpp
  foreign_file.cpp
  header.cpp
  image_file.cpp
  image_writer.cpp
  inflater.cpp
  mask.cpp
  nifti.cpp
  npy.cpp
  number_table.cpp
  output.cpp
  png.cpp
  scratch_file.cpp
  series_reader.cpp
  sheet.cpp
  space.cpp
  table.cpp
  temporary_file.cpp
  text_file.cpp)
target_include_directories(plait SYSTEM PRIVATE ${ISAL_INCLUDE_DIR} ${PNG_INCLUDE_DIRS})
target_link_libraries(plait PRIVATE ${ISAL_LIBRARY} ${PNG_LIBRARIES})
