"""Stage, prognosis and tissue of origin of a tumour from its bulk RNA-seq."""

import lazy_loader

# Names resolve on first use, from the stub beside this file, which keeps the import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
