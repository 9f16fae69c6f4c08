from support.dds import isolate_dds

isolate_dds()
