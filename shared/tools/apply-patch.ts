import * as z from 'zod';
import { defineTool } from './definition.ts';

export const applyPatchTool = defineTool({
  name: 'apply_patch',
  description: `Change several files at once, all or none. The form of input:
*** Begin Patch
*** Add File: PATH
+each line
*** Delete File: PATH
*** Update File: PATH
*** Move to: PATH (optional)
@@ an earlier line, such as the function's first (optional)
 kept line, about 3 on each side
-removed line
+added line
*** End Patch`,
  parameters: z.object({ input: z.string().min(1) }),
  concurrent: false,
});
