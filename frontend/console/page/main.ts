import { whenRefused } from './data/server.ts';
import { logIn } from './login.ts';
import { showConsole } from './shell.ts';
import { applyTheme } from './theme.ts';

applyTheme();
const user = await logIn();
// A password that no longer holds leads back to the form. The editor's text is remembered.
whenRefused(() => location.reload());
showConsole(user);
