// Light or dark: the system's choice, until the reader makes one.

const THEME_KEY = 'memtrace-theme';

/** Set by a section whose colours are not the style sheet's. */
let onThemeChange = () => {};

/**
 * Keeps a theme, if one is given, and returns the one that is kept.
 * @param {string} [theme]
 */
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem(THEME_KEY, theme);
    return localStorage.getItem(THEME_KEY);
  } catch {
    return null;  // A browser may refuse storage to a file.
  }
}

function themeToggle() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  let chosen = storedTheme();
  const isDark = () => chosen ? chosen === 'dark' : system.matches;
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
    toggle.setAttribute('aria-pressed', String(isDark()));
    onThemeChange();
  };
  const toggle = button('Dark', () => {
    chosen = isDark() ? 'light' : 'dark';
    storedTheme(chosen);
    apply();
  }, {id: 'theme', 'aria-keyshortcuts': 't', title: 'Dark or light (t)'});
  system.addEventListener('change', apply);
  apply();
  return toggle;
}
