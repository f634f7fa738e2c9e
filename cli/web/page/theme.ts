// The page follows the system until a person chooses.
const { style } = document.documentElement;

export function restoreTheme(): void {
  style.colorScheme = localStorage.getItem('theme') ?? '';
}

export function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (style.colorScheme || system) === 'dark' ? 'light' : 'dark';
  localStorage.setItem('theme', next === system ? '' : next);
  restoreTheme();
}
