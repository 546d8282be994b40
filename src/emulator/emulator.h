/* The CUDA driver on the CPU. Process-wide and thread-safe. */
#ifndef CUDALUA_EMULATOR_EMULATOR_H
#define CUDALUA_EMULATOR_EMULATOR_H

#include "base/driver_table.h"
#include "base/status.h"

/* Makes CUDALUA_EMULATOR_DEVICES devices, once. */
Status emulator_open(const Driver **driver);

#endif
