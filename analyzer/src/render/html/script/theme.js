// Light or dark: as the address says, or else as the system is.

import { navigate, setting, watch } from "./address.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (setting("theme") ? setting("theme") === "dark" : prefersDark.matches);
const applyTheme = () => document.documentElement.classList.toggle("dark", isDark());

applyTheme();
watch(["theme"], applyTheme);
prefersDark.addEventListener("change", applyTheme);
document.getElementById("theme").addEventListener("click", () => navigate({ theme: isDark() ? "light" : "dark" }, "theme"));
