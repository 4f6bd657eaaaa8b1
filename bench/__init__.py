"""Times `sinter compact` against engines that merge the same files. Run it with `make bench`."""

import os

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
