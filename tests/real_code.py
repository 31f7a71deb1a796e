"""Small modules of GPU code, made by NVIDIA's own ptxas and fatbinary."""

from support import output_of


def ptx(target="sm_70", version="7.0", body="ret;", kernel="twice"):
    """fatbinary drops the first line, where nvcc has a comment."""
    header = f"//\n.version {version}\n.target {target}\n.address_size 64\n"
    return f"{header}.visible .entry {kernel}()\n{{\n{body}\n}}\n"


class GpuCodeMaker:
    def __init__(self, tools, folder):
        self.tools, self.folder = tools, folder

    def __call__(self, *parts, options=()):
        """A fat binary. Each part is machine code, named as sm_80, or the text of PTX."""
        images = []
        for number, part in enumerate(parts):
            if part.startswith("sm_"):
                self.machine_code(part)
                images.append(f"--image3=kind=elf,sm={part[3:]},file={self.folder}/{part}.cubin")
            else:
                (self.folder / f"{number}.ptx").write_text(part)
                architecture = part.split()[4].removeprefix("sm_")
                images.append(
                    f"--image3=kind=ptx,sm={architecture},file={self.folder}/{number}.ptx"
                )
        output_of(
            self.tools / "fatbinary", "-64", f"--create={self.folder}/module", *options, *images
        )
        return (self.folder / "module").read_bytes()

    def machine_code(self, target):
        source = self.folder / "source.ptx"
        result = self.folder / f"{target}.cubin"
        source.write_text(ptx(target, "8.8"))
        output_of(self.tools / "ptxas", f"-arch={target}", "-o", result, source)
        return result.read_bytes()
