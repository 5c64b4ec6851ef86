// DCGM's return codes, and what its diagnostic and health watches report.
#include "model/messages/programs.hpp"

namespace gpuvet::messages {
namespace {

constexpr Message k_dcgm_rows[] = {
    {.id = "dcgm-mig",
     .pattern = "MIG configuration is incompatible with the diagnostic|is MIG enabled and the diagnostic is "
                "attempting to run",
     .layer = Layer::application,
     .brief = "MIG prevents DCGM's diagnostic",
     .cause = "DCGM's diagnostic needs whole GPUs, and MIG has divided one, so nothing was tested.",
     .next = "Drain the node, turn MIG off with `sudo nvidia-smi -mig 0`, and run `dcgmi diag` again.",
     .source = "DCGM"},
    {.id = "dcgm-group",
     .pattern = "The specified group is empty|The GPUs of this group are incompatible with each other|No "
                "valid GPUs passed to plugin",
     .layer = Layer::application,
     .brief = "DCGM's group is unusable",
     .cause = "The DCGM group holds no GPU, or GPUs of different kinds.",
     .next =
         "List the groups with `dcgmi group -l`, and add GPUs of one model with `dcgmi group -g ID -a GPUS`.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c",
     .follows = "dcgm-mig"},
    {.id = "dcgm-root",
     .pattern = "Host engine is running as non-root|when the host engine is running as non root|DCGM "
                "Diagnostic does not have permissions",
     .layer = Layer::driver,
     .brief = "DCGM lacks privileges",
     .cause = "DCGM's host engine lacks the privileges for this request.",
     .next = "Run nv-hostengine as root, with SYS_ADMIN in a container, in a folder that its service account "
             "can write.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c"},
    {.id = "dcgm-install",
     .pattern = "DCGM library could not be found|The NVVS binary was not found|libdcgm.so*cannot open shared "
                "object file|libdcgm.so.4*not found|libdcgm.so.3*not found",
     .layer = Layer::libraries,
     .brief = "part of DCGM is missing",
     .cause = "DCGM's library or its diagnostic is not installed where it is sought.",
     .next = "Install the datacenter-gpu-manager package for the CUDA version that `nvidia-smi` shows, and "
             "restart nvidia-dcgm.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c"},
    {.id = "dcgm-connection",
     .pattern = "Host engine connection invalid|Could not connect to the host engine",
     .layer = Layer::driver,
     .brief = "DCGM's host engine is gone",
     .cause = "The connection to DCGM's host engine is broken.",
     .next = "Run `systemctl status nvidia-dcgm`, and read /var/log/nv-hostengine.log.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c"},
    {.id = "dcgm-unsupported",
     .pattern = "This GPU is not supported by DCGM|The installed driver version is insufficient for this API",
     .layer = Layer::libraries,
     .brief = "DCGM does not support this",
     .cause = "This version of DCGM does not support the request on this GPU or driver.",
     .next = "Compare `dcgmi --version` and the driver's version with DCGM's release notes.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c"},
    {.id = "dcgm-no-nvml",
     .pattern = "NVML doesn't exist on this system|an NVML driver timeout error was detected",
     .layer = Layer::driver,
     .brief = "DCGM cannot reach the driver",
     .cause = "DCGM cannot reach the driver through NVML.",
     .next = "Run `nvidia-smi` where the host engine runs. Once that works, restart nvidia-dcgm.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c"},
    {.id = "dcgm-busy",
     .pattern = "A diag instance is already running|could not be completed because the affected resource is "
                "in use|The third-party Profiling module returned an unrecoverable error|profiling metrics "
                "cannot be collected in a single pass",
     .layer = Layer::application,
     .brief = "DCGM's request conflicts with another",
     .cause = "DCGM cannot have the GPU or its counters, which another diagnostic, profiler or metric "
              "usually holds.",
     .next = "Stop the other diagnostic, profiler or dcgm-exporter, or ask for fewer profiling metrics.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c"},
    {.id = "dcgm-failed",
     .pattern = "Unable to complete diagnostic for|DCGM GPU Diagnostic returned an error|Error while "
                "launching the GPU Diagnostic|GPU Diagnostic returned Json that cannot be parsed|The DCGM "
                "diagnostic was killed by a signal|Exception thrown from a diagnostic plugin|DCGM "
                "initialization error|CacheManager Init Failed",
     .layer = Layer::libraries,
     .brief = "DCGM did not finish",
     .cause = "DCGM stopped before it had a result.",
     .next = "Run `dcgmi diag -r 1 -v`, and read /var/log/nv-hostengine.log.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c",
     .is_wrapper = true,
     .same_as = "dcgm-memory dcgm-memory-reset dcgm-reset dcgm-pcie dcgm-nvlink dcgm-throttled dcgm-fabric "
                "dcgm-software p2p-data tool-failed"},
    {.id = "dcgm-isolate",
     .pattern = "indicates the need to drain the GPU|requires a reset to recover from a fault|fault may have "
                "left the OS in an inconsistent state|operating at reduced capacity due to a fault|GPU had "
                "an uncontained error|requires peer-to-peer traffic to be quiesced",
     .layer = Layer::hardware,
     .brief = "DCGM asks for a drain",
     .cause = "DCGM found a fault after which the GPU must not take work.",
     .next = "Drain the node, read the Xids with `sudo gpuvet check`, and reset the GPU or reboot.",
     .source = "DCGM dcgmlib/src/dcgm_errors.c",
     .same_as = "dcgm-reset dcgm-memory-reset dcgm-memory tool-failed"},
    {.id = "exporter-privileges",
     .pattern = "have sufficient privileges to expose profiling metrics",
     .layer = Layer::container,
     .weight = Weight::note,
     .brief = "no profiling metrics",
     .cause = "dcgm-exporter lacks the privilege for profiling metrics, and exports the others.",
     .next = "To have them, start it with `--cap-add SYS_ADMIN`.",
     .source = "dcgm-exporter"},
    {.id = "dcgm-bad-memory",
     .pattern = "faulty memory elements on GPU|A memory mismatch was detected on GPU|miscompare failure in "
                "the L1 cache|NaN-value memory elements on GPU|volatile double-bit ECC error|indicated that "
                "a double-bit ECC error|errors and row remapping failed|exceeded uncorrectable row remap "
                "limit|SRAM Threshold Count exceeded|or more retired pages have been detected|qualifies for "
                "RMA (row remapping failed|retired pages due to DBEs have been detected",
     .layer = Layer::hardware,
     .brief = "faulty GPU memory",
     .cause = "A health check found errors in a GPU's memory that were not corrected.",
     .next = "Drain the node and read `nvidia-smi -q -d ECC,ROW_REMAPPER`. Replace the GPU if the errors "
             "return after a reset.",
     .source = "DCGM dcgmlib/dcgm_errors.h, gpud",
     .same_as = "dcgm-memory dcgm-memory-reset tool-failed"},
    {.id = "dcgm-repair-pending",
     .pattern = "A pending retired page has been detected|row remappings are pending|Pending page "
                "retirements together with a DBE|needs reset (detected pending row remapping)|row remapping "
                "pending requires GPU reset",
     .layer = Layer::hardware,
     .weight = Weight::warn,
     .brief = "memory repair awaits a reset",
     .cause = "A GPU has bad memory that it takes out of use only at the next reset.",
     .next = "Drain the node, and run `sudo nvidia-smi -r` or reboot.",
     .source = "DCGM dcgmlib/dcgm_errors.h, gpud",
     .same_as = "dcgm-memory-reset dcgm-memory tool-failed"},
    {.id = "dcgm-link",
     .pattern =
         "is running at PCI link generation|is running at PCI link width|did not exceed minimum required "
         "bandwidth|exceeded maximum allowed latency|PCIe replays per minute|host-side PCIe replay violation",
     .layer = Layer::hardware,
     .brief = "DCGM found a poor link",
     .cause = "A GPU's PCIe link is slower or noisier than DCGM accepts.",
     .next = "Run `sudo gpuvet check` on the idle node to find the link. Reseat the card and its riser.",
     .on_board = k_board_advice,
     .source = "DCGM dcgmlib/dcgm_errors.h",
     .same_as = "dcgm-pcie tool-failed"},
    {.id = "dcgm-bad-nvlink",
     .pattern = "NvLink link*is currently down|NvLink port*is currently down|NvLinks are up out of the "
                "expected|NvLink errors on GPU|NvLink errors found|BER*exceeds minimum threshold on "
                "GPU|Detected fatal errors on NvSwitch|nvlink threshold violated|no GPUs report active "
                "nvlink links on|no GPU pairs report NVLink P2P connectivity",
     .layer = Layer::hardware,
     .weight = Weight::warn,
     .brief = "a bad NVLink",
     .cause = "A health check found an NVLink that has errors or is down, though a PCIe card with no bridge "
              "has them all down.",
     .next = "Read `nvidia-smi nvlink -s` and `nvidia-smi nvlink -e`. Reset the GPUs, and have the board or "
             "bridge checked if it returns.",
     .source = "DCGM dcgmlib/dcgm_errors.h, gpud",
     .same_as = "dcgm-nvlink dcgm-fabric p2p-data tool-failed"},
    {.id = "dcgm-p2p",
     .pattern = "unsuccessfully*in a peer-to-peer test",
     .layer = Layer::hardware,
     .brief = "peer-to-peer writes are lost",
     .cause = "Data that one GPU wrote to another did not arrive intact.",
     .next = "Run `sudo gpuvet check` for ACS and the IOMMU, which cause this over PCIe.",
     .source = "DCGM dcgmlib/dcgm_errors.h",
     .follows = "acs-redirect",
     .same_as = "p2p-data tool-failed"},
    {.id = "dcgm-thermal",
     .pattern = "due to thermal violation in GPU|Thermal violations totaling|exceeded user-specified maximum "
                "allowed temperature|GPU temperature anomalies detected|HBM temperature anomalies "
                "detected|margin left to slowdown (threshold",
     .layer = Layer::hardware,
     .weight = Weight::warn,
     .brief = "GPU ran too hot",
     .cause = "A GPU ran too hot while a health check watched it.",
     .next = "Read `nvidia-smi -q -d TEMPERATURE,PERFORMANCE` under load, and check fans, airflow and the "
             "inlet's temperature.",
     .source = "DCGM dcgmlib/dcgm_errors.h, gpud",
     .same_as = "dcgm-throttled tool-failed"},
    {.id = "dcgm-slow",
     .pattern =
         "did not reach desired stress level|did not reach desired power minimum|only achieved a memory "
         "bandwidth of|too low to attempt to achieve target power|due to power violation in GPU",
     .layer = Layer::hardware,
     .weight = Weight::warn,
     .brief = "GPU missed DCGM's target",
     .cause = "A GPU did not reach the speed or power that DCGM expects.",
     .next = "Stop other work, and look in `nvidia-smi -q -d POWER,PERFORMANCE` for a lowered limit or a "
             "slowdown.",
     .source = "DCGM dcgmlib/dcgm_errors.h",
     .same_as = "dcgm-throttled tool-failed"},
    {.id = "dcgm-persistence",
     .pattern = "Persistence mode for GPU*is disabled",
     .layer = Layer::driver,
     .weight = Weight::warn,
     .brief = "persistence mode is off",
     .cause = "Persistence mode is off, which DCGM's diagnostic objects to.",
     .next = "Run `sudo systemctl enable --now nvidia-persistenced`, or `sudo nvidia-smi -pm 1`.",
     .source = "DCGM dcgmlib/dcgm_errors.h",
     .same_as = "dcgm-software tool-failed"},
    {.id = "dcgm-device-count",
     .pattern = "number of devices NVML returns is different",
     .layer = Layer::driver,
     .brief = "NVML and /dev disagree",
     .cause = "NVML counts other GPUs than /dev holds, because a GPU did not start or a cgroup hides it.",
     .next = "Compare `nvidia-smi -L` with `ls /dev/nvidia[0-9]*` on the host.",
     .source = "DCGM dcgmlib/dcgm_errors.h",
     .same_as = "dcgm-software tool-failed"},
    {.id = "dcgm-disturbed",
     .pattern = "NVVS has detected processes with graphics contexts|Found CUDA performance-limiting "
                "environment variable|Couldn't allocate at least*of GPU memory",
     .layer = Layer::application,
     .weight = Weight::warn,
     .brief = "something disturbs DCGM's diagnostic",
     .cause = "Another process or a CUDA variable disturbs DCGM's diagnostic.",
     .next = "Stop what `nvidia-smi` lists, unset the variable, and run the diagnostic again.",
     .source = "DCGM dcgmlib/dcgm_errors.h",
     .same_as = "dcgm-software active-skipped tool-failed"},
};

} // namespace

Messages dcgm_messages() {
  return k_dcgm_rows;
}

} // namespace gpuvet::messages
