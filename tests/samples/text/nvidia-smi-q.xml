<?xml version="1.0" ?>
<nvidia_smi_log>
	<driver_version>570.86.15</driver_version>
	<cuda_version>12.8</cuda_version>
	<attached_gpus>2</attached_gpus>
	<gpu id="00000000:01:00.0">
		<product_name>NVIDIA L40S</product_name>
		<serial>1000000000000</serial>
		<uuid>GPU-00000000-0000-4000-8000-000000000000</uuid>
		<pci>
			<pci_device_id>26B910DE</pci_device_id>
			<pci_gpu_link_info>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>16x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
			<replay_counter>0</replay_counter>
		</pci>
		<fb_memory_usage>
			<total>46068 MiB</total>
		</fb_memory_usage>
		<bar1_memory_usage>
			<total>65536 MiB</total>
			<used>1 MiB</used>
		</bar1_memory_usage>
		<fabric>
			<state>N/A</state>
		</fabric>
	</gpu>
	<gpu id="00000000:02:00.0">
		<product_name>NVIDIA L40S</product_name>
		<serial>1000000000001</serial>
		<uuid>GPU-00000000-0000-4000-8000-000000000001</uuid>
		<pci>
			<pci_device_id>26B910DE</pci_device_id>
			<pci_gpu_link_info>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>8x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
			<replay_counter>0</replay_counter>
		</pci>
		<fb_memory_usage>
			<total>46068 MiB</total>
		</fb_memory_usage>
		<bar1_memory_usage>
			<total>65536 MiB</total>
			<used>1 MiB</used>
		</bar1_memory_usage>
		<fabric>
			<state>N/A</state>
		</fabric>
	</gpu>
</nvidia_smi_log>
