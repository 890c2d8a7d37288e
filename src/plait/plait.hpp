// All of plait. A program that only submits tasks compiles faster with runtime/context.hpp.
#pragma once

#include "plait/local/phantom.hpp"
#include "plait/local/reho/reho.hpp"
#include "plait/local/reho/reho_file.hpp"
#include "plait/runtime/context.hpp"
#include "plait/runtime/machine.hpp"
