// All of plait. A program that only submits tasks compiles faster with runtime/context.hpp.
#pragma once

#include "plait/local/phantom.hpp"
#include "plait/local/reho/reho.hpp"
#include "plait/local/reho/reho_file.hpp"
#include "plait/patterns/divide.hpp"
#include "plait/patterns/fork_join.hpp"
#include "plait/patterns/pipeline.hpp"
#include "plait/patterns/reduce.hpp"
#include "plait/patterns/scan.hpp"
#include "plait/patterns/tiles.hpp"
#include "plait/runtime/context.hpp"
#include "plait/runtime/machine.hpp"
