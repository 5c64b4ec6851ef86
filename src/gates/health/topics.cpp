#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr std::string_view k_health_replace =
    "Replace the GPU. The vendor will ask for the file that `nvidia-bug-report.sh` writes.";
constexpr std::string_view k_health_reset = "Stop the jobs and run `sudo nvidia-smi -r -i GPU`, or reboot.";
constexpr std::string_view k_health_cool = "Check the fans or the coolant, the airflow and the heat sink.";

constexpr Topic k_health_topics[] = {
    {"gpu-needs-reset", "The driver asks for a reset of the GPU",
     "After a fault, the driver refuses work on the GPU until it is reset.",
     "The driver's recovery action decides, and so does any reading that answers \"GPU requires reset\". It "
     "is "
     "state, so it outlives the log.",
     k_health_reset},
    {"gpu-needs-reboot", "The driver asks for a reboot",
     "A fault may have left the operating system in a state that a reset of the GPU does not clear.",
     "The driver's recovery action decides.", "Drain the node and reboot it."},
    {"gpu-needs-drain", "The driver asks for peer traffic to stop",
     "The driver cannot tell how to recover while the GPU has peer-to-peer traffic.",
     "The driver's recovery action decides.", "Stop the jobs that use several GPUs, and check again."},
    {"ecc-uncorrectable", "Memory had errors that ECC could not correct",
     "Data in the GPU's DRAM or SRAM was lost, and the programs that used it were stopped.",
     "Any volatile count fails. Corrected errors, and the counts of the GPU's whole life, are no alarm.",
     "Reset the GPU, which takes the bad memory out of use. Replace it if the errors come back."},
    {"ecc-off", "ECC is off on one of several identical GPUs", "Memory errors on that GPU go unnoticed.",
     "ECC that is off on all identical GPUs is a choice, and no alarm.",
     "Run `sudo nvidia-smi -e 1`, and reboot."},
    {"row-remap-failed", "Row remapping has failed",
     "From Ampere on, a GPU replaces bad rows of memory with spare ones. This one could not.",
     "The driver's flag decides. It stays set for the GPU's life.", k_health_replace},
    {"row-remap-pending", "A row of memory waits to be remapped",
     "The GPU has found a bad row, and puts a spare in its place at the next reset.",
     "The driver's flag decides. Rows that were remapped earlier are no alarm.", k_health_reset},
    {"row-remap-hidden", "MIG hides the remapped rows",
     "The driver does not give the remapped rows of a GPU that has MIG instances, so the log stands in.",
     "It is a warning after Xid 63 or 64 in this boot, or Xid 64 in a recent one. Otherwise it is a note.",
     "Check the GPU while it has no MIG instances."},
    {"remapped-rows", "Many rows of memory have been remapped", "The GPU's memory is wearing out.",
     "It warns from 512 rows that were remapped for uncorrectable errors, as DCGM does.",
     "Plan to replace the GPU."},
    {"retired-pages", "Many pages of memory have been retired",
     "Before Ampere, a GPU takes bad pages out of use, and has room to record only so many.",
     "63 pages in all fail, and more than 15 for double-bit errors warn. Both limits are DCGM's.",
     "Replace the GPU when it is at the limit, or when the count keeps rising."},
    {"repair-pending", "A repair waits for a reset",
     "A bad page, memory channel or processing cluster is taken out of use at the next reset.",
     "The driver's flags decide.", k_health_reset},
    {"sram-worn-out", "SRAM errors have passed NVIDIA's limit",
     "The memory inside the chip has had too many uncorrectable errors, and has no spares.",
     "The driver's flag decides. Reading it needs root.", k_health_replace},
    {"memory-unrepairable", "The memory cannot be repaired", "The GPU has bad memory, and no spare for it.",
     "The driver's flag decides.", k_health_replace},
    {"inforom-corrupt", "The InfoROM is corrupt",
     "This flash memory holds the GPU's settings and its record of bad memory. The GPU usually still works.",
     "NVML's checksum decides, or nvidia-smi's warning.",
     "Power the machine off and on. If it stays, the vendor must flash or replace the GPU."},
    {"gpu-hot", "A GPU is too hot", "Above its limits a GPU lowers its clocks, and in the end shuts down.",
     "The GPU's own limits decide. Above the operating limit of the chip or the memory it warns, and at the "
     "slowdown limit it fails. T.Limit is a margin, which falls as the GPU heats.",
     k_health_cool},
    {"thermal-slowdown", "Heat holds the clocks down", "Every job that uses the GPU runs at its pace.",
     "A slowdown by the hardware fails, and one by the driver warns. Only the present moment counts.",
     k_health_cool},
    {"power-brake", "The power brake is on",
     "The server tells the GPU to cut its clocks, as when a power supply has failed or is overloaded.",
     "The driver's present reason for its clocks decides.",
     "Check the power supplies, and the BMC's event log."},
    {"hardware-slowdown", "The hardware holds the clocks down",
     "The GPU has cut its clocks to half or less, and names neither heat nor the power brake.",
     "A change of clocks can show so for a moment, so a live check reads it twice. The ordinary power cap is "
     "no "
     "alarm.",
     "Look again. If it stays, check the GPU's supply of power."},
    {"power-limit", "The power limit is lowered", "The GPU is slower under load than its model should be.",
     "A limit below an identical GPU's, or below half the default, warns. Any other lowered limit is a note.",
     "Restore it with `sudo nvidia-smi -i GPU -pl WATTS`, or look at the BMC's power cap."},
    {"readings-failed", "Readings show ERR!", "The driver could not read a sensor or a counter.",
     "One alone is a note, since it usually passes. Several on one GPU fail.",
     "Look for Xids in the log, and reset the GPU."},
    {"twin-memory", "A GPU has less memory than its twins", "A job that fits the others fails on this one.",
     "Twins have the same name and device id. Two per cent are allowed, and more where ECC takes its share "
     "on one "
     "only.",
     "Reset the GPU. If the memory is still missing, ask the vendor."},
    {"twin-vbios", "A GPU's VBIOS differs from its twins'",
     "The GPUs of a baseboard are updated together, so one that differs was swapped or missed.",
     "It warns on a baseboard, and is a note for cards. Boards of different makers are not compared.",
     "Install the vendor's firmware for the whole baseboard."},
    {"twin-compute-mode", "A GPU's compute mode differs from its twins'",
     "Programs that share the other GPUs cannot share this one, or the reverse.",
     "The commonest mode among identical GPUs is taken as the usual one.",
     "Set it with `sudo nvidia-smi -c MODE`."},
    {"twin-link", "A GPU's PCIe capability is below its twins'",
     "The link cannot reach the others' rate, even under load.",
     "The GPU's own best generation is compared, and on a baseboard also what its port allows. The present "
     "speed, which falls at idle, does not count.",
     "Compare the VBIOS versions and the BIOS's settings for the port."},
    {"pcie-replays", "A PCIe link repeats many packets", "Packets arrive damaged, so the link is marginal.",
     "The counter has no clock. It warns from ten times the median of the GPU's twins, but not below 1,000 "
     "and "
     "always from 100,000. With no twin it warns from 10,000.",
     "Run `gpuvet p2p` to see whether the count rises. Then reseat a card, or have a baseboard checked."},
    {"compute-prohibited", "The compute mode prohibits programs", "CUDA cannot make a context on the GPU.",
     "The driver's compute mode decides.", "Run `sudo nvidia-smi -c DEFAULT`."},
    {"mig-empty", "MIG is on, with no instance",
     "CUDA sees nothing of such a GPU. The mode can outlive a reboot, and the instances do not.",
     "It warns, since a scheduler may make instances on demand. It is not judged in a container.",
     "Create the instances and keep them with `gpuvet persist`, or turn MIG off."},
    {"nvlink-errors", "NVLinks have had errors", "A marginal link slows traffic, and can end jobs.",
     "The counts run from the driver's start. A failed retraining fails. A retraining, an integrity error, "
     "or "
     "100 replays, CRC errors or symbol errors on one link warn. Fewer are a note.",
     "Reset the GPUs. If the errors come back, reseat a bridge, or have a baseboard checked."},
    {"fabric-unhealthy", "The NVLink fabric is unhealthy",
     "The GPU has joined the fabric, and reports a fault in it.",
     "Degraded bandwidth, an unhealthy route and an incorrect configuration fail. A recovery that is under "
     "way "
     "warns.",
     "Read Fabric Manager's log, and reset the GPU."},
    {"fabric-split", "The GPUs are in different cliques",
     "Only GPUs of one clique can use NVLink to each other.",
     "The cliques of the GPUs that have joined the fabric are compared.",
     "Check the fabric's partitions, and reset the GPU."},
};

} // namespace

std::span<const Topic> health_topics() {
  return k_health_topics;
}

} // namespace gpuvet
