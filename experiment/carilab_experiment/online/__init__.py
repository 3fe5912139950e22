"""A study on JATOS: the archive, the host that runs in participants' browsers, and the import of results."""
