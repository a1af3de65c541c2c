"""The plain data that crosses processes: facts about a kernel, compile jobs and the manifest."""
